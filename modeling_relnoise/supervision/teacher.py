"""A natural language inference model that scores claims, and remembers its scores between runs."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import torch
from tqdm.auto import tqdm
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, PreTrainedConfig

from modeling_relnoise import processes
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.output import cache_folder
from modeling_relnoise.hub.loading import best_device, load_model, loading
from modeling_relnoise.models.claim_processing import EntailmentProcessor
from modeling_relnoise.models.claims import Claim, claims_of
from modeling_relnoise.models.entailment_prediction import EntailmentPredictor
from modeling_relnoise.models.modeling_entailment import (
    EntailmentConfig,
    EntailmentForEntityPairClassification,
    RelationOffsets,
)
from modeling_relnoise.models.progress_bars import without_weight_bars
from modeling_relnoise.models.schema import NO_RELATION, InputError
from modeling_relnoise.supervision.score_cache import ScoreCache

OFFLINE_ADVICE = "To go on without it, add --entailment_model none."
# Scores reach the cache, and the bar moves, after this many.
CLAIMS_AT_ONCE = 512

# An example, and the templates to try on it.
Question = tuple[int, Sequence[str]]


def entailment_model(name: AnyPath, advice: str = "") -> EntailmentForEntityPairClassification:
    """An NLI model from a folder or the Hub, as a model of ours with no relations yet; or one of ours as it is."""
    with loading(name, "the entailment model", advice):
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    if isinstance(config, EntailmentConfig):
        return load_model(name)
    label = _entailment_label(config, name)
    with loading(name, "the entailment model", advice), torch.random.fork_rng(devices=[]), without_weight_bars():
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        backbone = AutoModelForSequenceClassification.from_pretrained(
            name, dtype=torch.float32, trust_remote_code=False
        )
    tokenizer.model_max_length = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512) - 2)
    described = backbone.config.to_dict() | {"_name_or_path": ""}
    special = {key: getattr(tokenizer, key) for key in ("pad_token_id", "bos_token_id", "eos_token_id")}
    special["vocab_size"] = backbone.get_input_embeddings().num_embeddings
    own_config = EntailmentConfig(backbone=described, entailment_label=label, num_labels=1, **special)
    with torch.device("meta"):
        model = EntailmentForEntityPairClassification(own_config)
    model.backbone, model.classifier = backbone, RelationOffsets(own_config.num_labels)
    model.classifier.reset_parameters()
    model.processor = EntailmentProcessor(tokenizer, [NO_RELATION], [])
    return model.eval()


class Teacher:
    """The cache holds digests and numbers, never text, so an interrupted run resumes and nothing leaks."""

    def __init__(self, model: AnyPath | EntailmentForEntityPairClassification) -> None:
        if not isinstance(model, EntailmentForEntityPairClassification):
            model = entailment_model(model, OFFLINE_ADVICE).to(best_device())
        self.model = model
        self.predictor = EntailmentPredictor(model, model.predictor().processor)
        self._cache = ScoreCache(cache_folder() / "entailment.sqlite")

    def ask(self, corpus: Corpus, questions: Sequence[Question], title: str) -> list[np.ndarray]:
        """For each question, the log-odds that the sentence states each template. Processes share the work."""
        claims = [
            claim for example, templates in questions for claim in claims_of(*corpus.pair_in_text(example), templates)
        ]
        keys = {claim: self._key(claim) for claim in claims}
        known = processes.agreed(self._cache.read(keys.values()))
        missing = [claim for claim, key in keys.items() if key not in known]
        # Dealt in turn and then sorted, so that the shares take equally long and batches are of like length.
        share = sorted(missing[processes.rank() :: processes.world_size()], key=lambda claim: len("".join(claim)))
        for scores in processes.gathered(self._score(share, keys, title)):
            known |= scores
        log_odds = np.array([known[keys[claim]] for claim in claims], np.float32)
        return np.split(log_odds, np.cumsum([len(templates) for _, templates in questions]))[:-1]

    def _score(self, claims: list[Claim], keys: Mapping[Claim, bytes], title: str) -> dict[bytes, float]:
        scores: dict[bytes, float] = {}
        starts = range(0, len(claims), CLAIMS_AT_ONCE)
        silent = True if processes.rank() or not claims else None
        with tqdm(total=len(claims), desc=title, unit=" claims", disable=silent, leave=False, smoothing=0) as bar:
            # In shuffled order, so that the time left is not judged by the shortest.
            for start in np.random.default_rng(0).permutation(starts):
                part = claims[start : start + CLAIMS_AT_ONCE]
                fresh = dict(zip(map(keys.__getitem__, part), self.predictor.entail(part).tolist(), strict=True))
                self._cache.write(fresh)
                scores |= fresh
                bar.update(len(part))
        return scores

    def _key(self, claim: Claim) -> bytes:
        return hashlib.sha256(self._identity + repr(claim).encode()).digest()

    @cached_property
    def _identity(self) -> bytes:
        """Knows a model by its weights: a Hub id or a folder can hold another model tomorrow."""
        digest = hashlib.sha256(bytes([self.model.config.entailment_label, self.predictor.uses_low_precision]))
        for weights in self.model.backbone.parameters():
            digest.update(weights.detach().cpu().contiguous().numpy().data)
        return digest.digest()


def _entailment_label(config: PreTrainedConfig, name: AnyPath) -> int:
    for index, label in config.id2label.items():
        if label.casefold().startswith("entail"):
            return index
    raise InputError(
        f"{name} has no 'entailment' label, only {', '.join(list(config.id2label.values())[:5])}; "
        f"give a natural language inference model, such as cross-encoder/nli-deberta-v3-xsmall"
    )
