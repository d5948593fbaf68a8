"""Evidence from a model that never saw the labels: does the sentence entail the relation, put into words?

After Sainz et al. (2021), "Label Verbalization and Entailment for Effective Zero- and Few-Shot Relation Extraction".
"""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from huggingface_hub.constants import HF_HOME
from tqdm.auto import tqdm
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, PreTrainedConfig

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.hub.loading import loading
from modeling_relnoise.models.mentions import Span
from modeling_relnoise.models.progress_bars import without_weight_bars
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.score_cache import ScoreCache
from modeling_relnoise.supervision.templates import Templates

# Tokens kept on each side of each entity. The rest of a sentence costs time and adds no accuracy.
CONTEXT_TOKENS = 10
# Claims tokenised and sorted by length together, which bounds memory.
_CHUNK_CLAIMS = 4096
# A CPU slows down once a batch outgrows its cache.
_CPU_BATCH, _ACCELERATOR_BATCH = 16, 256

ModelInput = dict[str, list[int]]


class Claim(NamedTuple):
    """That `text` states `relation` from `head` to `tail`, which are end-exclusive spans of characters."""

    text: str
    head: Span
    tail: Span
    relation: str


class Entailment:
    """Scores claims with a natural language inference model, from the Hub or a folder.

    Scores are cached in `cache_dir`, by default under the Hugging Face home, so an interrupted run resumes.
    The cache holds digests and numbers, never text.
    """

    def __init__(
        self,
        model_id: AnyPath,
        templates_file: AnyPath | None = None,
        cache_dir: AnyPath | None = None,
        device: str | torch.device = "cpu",
    ) -> None:
        self.templates = Templates(templates_file)
        with loading(model_id, "the entailment model"):
            config = AutoConfig.from_pretrained(model_id, trust_remote_code=False)
        self._entailment_index = _entailment_index(config, model_id)
        with loading(model_id, "the entailment model"), torch.random.fork_rng(devices=[]), without_weight_bars():
            # A "</s>" in a user's sentence is text, not a separator.
            self.tokenizer = AutoTokenizer.from_pretrained(model_id, split_special_tokens=True, trust_remote_code=False)
            self.model = AutoModelForSequenceClassification.from_pretrained(
                model_id, dtype=torch.float32, trust_remote_code=False
            )
        self._max_tokens = min(self.tokenizer.model_max_length, getattr(config, "max_position_embeddings", np.inf))
        self._identity = _fingerprint(self.model, self._entailment_index)
        self.model.to(device)
        self._batch_size = _CPU_BATCH if self.model.device.type == "cpu" else _ACCELERATOR_BATCH
        self._cache = ScoreCache(Path(cache_dir or Path(HF_HOME, "relnoise")) / "entailment.sqlite")

    def score(self, claims: Sequence[Claim]) -> np.ndarray:
        """For each claim, the probability that its sentence states the relation, by the template that fits best."""
        counts = np.array([len(self.templates[claim.relation]) for claim in claims], dtype=int)
        scores: list[float] = []
        with tqdm(total=int(counts.sum()), desc="Entailment", unit=" hypotheses", disable=None) as progress:
            for start in range(0, len(claims), _CHUNK_CLAIMS):
                scores += self._cached_scores(self._encode(claims[start : start + _CHUNK_CLAIMS]), progress)
        return np.maximum.reduceat(np.array(scores), counts.cumsum() - counts)

    def _encode(self, claims: Sequence[Claim]) -> list[ModelInput]:
        """One input for each template of each claim."""
        premises, hypotheses = map(list, zip(*self._sentence_pairs(claims), strict=True))
        columns = self.tokenizer(premises, hypotheses, verbose=False)
        for ids, hypothesis in zip(columns["input_ids"], hypotheses, strict=True):
            if len(ids) > self._max_tokens:
                raise InputError(
                    f"the names or the template in {hypothesis[:80]!r} are too long for the entailment model: "
                    f"{len(ids)} tokens with their context, and it reads {self._max_tokens}"
                )
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _sentence_pairs(self, claims: Sequence[Claim]) -> Iterator[tuple[str, str]]:
        texts = list(dict.fromkeys(claim.text for claim in claims))
        encoded = self.tokenizer(texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        tokens = dict(zip(texts, encoded["offset_mapping"], strict=True))
        for text, head, tail, relation in claims:
            premise = excerpt(text, tokens[text], head, tail)
            for hypothesis in self.templates.hypotheses(relation, text[slice(*head)], text[slice(*tail)]):
                yield premise, hypothesis

    def _cached_scores(self, inputs: list[ModelInput], progress: tqdm) -> list[float]:
        keys = [hashlib.sha256(self._identity + str(row["input_ids"]).encode()).digest() for row in inputs]
        distinct = dict(zip(keys, inputs, strict=True))
        known = self._cache.read(distinct)
        missing = sorted((key for key in distinct if key not in known), key=lambda key: len(distinct[key]["input_ids"]))
        progress.update(len(keys) - len(missing))
        for start in range(0, len(missing), self._batch_size):
            batch = missing[start : start + self._batch_size]
            scores = dict(zip(batch, self._probabilities([distinct[key] for key in batch]), strict=True))
            self._cache.write(scores)
            known |= scores
            progress.update(len(batch))
        return [known[key] for key in keys]

    @torch.inference_mode()
    def _probabilities(self, inputs: list[ModelInput]) -> list[float]:
        logits = self.model(**self.tokenizer.pad(inputs, return_tensors="pt").to(self.model.device)).logits
        # In double precision, so that confident claims keep their order.
        return logits.cpu().double().softmax(-1)[:, self._entailment_index].tolist()


def excerpt(text: str, tokens: Sequence[Span], head: Span, tail: Span, context: int = CONTEXT_TOKENS) -> str:
    """Both entities with `context` tokens on each side, joined by an ellipsis if they lie further apart."""

    def widened(start: int, end: int) -> Span:
        first = bisect_right(tokens, start, key=itemgetter(1))
        stop = bisect_left(tokens, end, key=itemgetter(0))
        kept = [(start, end), *tokens[max(first - context, 0) : stop + context]]
        return min(span[0] for span in kept), max(span[1] for span in kept)

    (start, gap_start), (gap_end, end) = sorted([widened(*head), widened(*tail)])
    if not text[gap_start:gap_end].strip():
        return text[start : max(gap_start, end)].strip()
    return f"{text[start:gap_start].strip()} ... {text[gap_end:end].strip()}"


def _entailment_index(config: PreTrainedConfig, model_id: AnyPath) -> int:
    for index, label in config.id2label.items():
        if label.casefold().startswith("entail"):
            return index
    raise InputError(
        f"{model_id} has no 'entailment' label, only {', '.join(list(config.id2label.values())[:5])}; "
        "give a natural language inference model, such as cross-encoder/nli-deberta-v3-xsmall"
    )


def _fingerprint(model: torch.nn.Module, entailment_index: int) -> bytes:
    """Identify a model by its weights: a Hub id or a folder can hold another model tomorrow."""
    digest = hashlib.sha256(bytes([entailment_index]))
    for weights in model.parameters():
        digest.update(weights.detach().contiguous().numpy().data)
    return digest.digest()
