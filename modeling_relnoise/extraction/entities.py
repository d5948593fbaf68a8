"""Where entities come from, beside a knowledge base: a list of names, a named-entity recogniser, the joint model."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Unpack

import torch
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer

from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase
from modeling_relnoise.data.alignment.lexicon import Lexicon
from modeling_relnoise.data.alignment.linking import EntityFinder, Linker
from modeling_relnoise.data.files import AnyPath, Reading
from modeling_relnoise.data.text.windows import Mention
from modeling_relnoise.hub.loading import best_device, loading
from modeling_relnoise.models.precision import quick_precision
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.progress_bars import without_weight_bars
from modeling_relnoise.models.schema import Entity, InputError, Record
from modeling_relnoise.models.tagging import entities_from_tags

_BATCH_SENTENCES = 32


def entity_finders(entities: AnyPath | None, ner_model: str | None, **reading: Unpack[Reading]) -> list[EntityFinder]:
    return [*([Lexicon(entities, **reading)] if entities else ()), *([Tagger(ner_model)] if ner_model else ())]


def linker_for(model: Predictor, kb: KnowledgeBase | None, finders: Sequence[EntityFinder]) -> Linker:
    return Linker(kb, finders, None if model.needs_entities else partial(_own_entities, model))


def _own_entities(model: Predictor, texts: list[str]) -> list[list[Mention]]:
    records = [Record(text=text, entities=[], relations=[], all_pairs=True) for text in texts]
    predictions = model.predict(records, threshold=1) if records else []
    return [_mentions(text, each["entities"]) for text, each in zip(texts, predictions, strict=True)]


def _mentions(text: str, entities: Sequence[Entity]) -> list[Mention]:
    return [Mention(at["start"], at["end"], at.get("type"), name=text[at["start"] : at["end"]]) for at in entities]


class Tagger:
    """Entities from a token-classification model, given by folder or Hub id.

    transformers' pipeline is not used: it takes a word of a BPE or SentencePiece tokenizer to reach the next space.
    """

    def __init__(self, ner_model: str) -> None:
        with loading(ner_model, "an NER model"):
            config = AutoConfig.from_pretrained(ner_model, trust_remote_code=False)
        # Any other checkpoint would load too, and tag at random.
        if not any(name.endswith("ForTokenClassification") for name in config.architectures or ()):
            raise InputError(f"{ner_model} is not a token-classification (NER) model")
        with loading(ner_model, "an NER model"), without_weight_bars():
            self.tokenizer = AutoTokenizer.from_pretrained(ner_model, trust_remote_code=False)
            self.model = AutoModelForTokenClassification.from_pretrained(
                ner_model, use_safetensors=True, trust_remote_code=False
            ).to(best_device())
        # RoBERTa reserves two positions.
        self.max_tokens = min(self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", 514) - 2)

    def __call__(self, texts: list[str]) -> list[list[Mention]]:
        by_length = sorted(set(texts), key=lambda text: (len(text), text))
        tags: dict[str, list[dict]] = {text: [] for text in by_length}
        for first in range(0, len(by_length), _BATCH_SENTENCES):
            for text, tag in self._tags(by_length[first : first + _BATCH_SENTENCES]):
                tags[text].append(tag)
        return [_mentions(text, entities_from_tags(text, tags[text])) for text in texts]

    @torch.inference_mode()
    def _tags(self, texts: list[str]) -> Iterator[tuple[str, dict]]:
        """Each token's tag. A text that is longer than the model's input is read in consecutive parts."""
        inputs = self.tokenizer(
            texts,
            max_length=self.max_tokens,
            truncation=True,
            padding=True,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        owners, spans = (inputs.pop(name).tolist() for name in ("overflow_to_sample_mapping", "offset_mapping"))
        with quick_precision(self.model.device):
            labels = self.model(**inputs.to(self.model.device)).logits.argmax(dim=2).tolist()
        for owner, part_spans, part_labels in zip(owners, spans, labels, strict=True):
            for (start, end), label in zip(part_spans, part_labels, strict=True):
                yield texts[owner], {"start": start, "end": end, "entity": self.model.config.id2label[label]}
