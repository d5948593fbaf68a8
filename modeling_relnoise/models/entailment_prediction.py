"""Scoring many claims at once."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch

from .claim_processing import EntailmentProcessor
from .claims import Claim
from .deberta import ShortDeberta, is_deberta_v3
from .examples import Examples
from .precision import gains_from_bf16
from .prediction import Predictor
from .quick_linear import Bf16Linear, Int8Linear, gains_from_low_precision
from .schema import InputError

# A CPU slows down once a batch outgrows its cache.
CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 1024, 32_768
# Pairs whose claims are tokenised and sorted by length together, which bounds memory.
PAIRS_AT_ONCE = 1024


class EntailmentPredictor(Predictor):
    """Batches claims, not pairs. In low precision it keeps the weights that the model had at its first use."""

    processor: EntailmentProcessor

    @property
    def uses_low_precision(self) -> bool:
        backbone = self.model.backbone
        plain = backbone.dtype == torch.float32 and gains_from_low_precision(backbone.device)
        return self.config.low_precision and plain and is_deberta_v3(backbone)

    def entail(self, claims: Sequence[Claim]) -> np.ndarray:
        """The log-odds that each premise entails its hypothesis."""
        distinct = {claim: place for place, claim in enumerate(dict.fromkeys(claims))}
        encoded = self.processor.encode(list(distinct))
        lengths = np.array([len(row["input_ids"]) for row in encoded], np.int64)
        order = np.argsort(lengths, kind="stable")
        budget = CPU_BATCH_TOKENS if self.model.device.type == "cpu" else GPU_BATCH_TOKENS
        log_odds = np.empty(len(order), np.float32)
        with self._inference():
            for part in np.split(order, np.flatnonzero(np.diff(lengths[order].cumsum() // budget)) + 1):
                if len(part):
                    batch = self._on_device(self.processor.padded([encoded[each] for each in part]))
                    log_odds[part] = self.model.entail(**batch, classify=self._classify).cpu().numpy()
        return log_odds[[distinct[claim] for claim in claims]]

    def read(self, corpus: Examples, units: np.ndarray, fields: Sequence[str]) -> dict[str, np.ndarray]:
        if unknown := sorted(set(fields) - {"logits", "final_logits"}):
            raise InputError(f"the entailment model has no output {unknown[0]!r}; choose from logits, final_logits")
        logits = torch.empty(len(units), self.config.num_labels)
        for first in range(0, len(units), PAIRS_AT_ONCE):
            part = slice(first, first + PAIRS_AT_ONCE)
            claims, cells = self.processor.claims(corpus, units[part])
            inputs = self._on_device(
                {"log_odds": torch.from_numpy(self.entail(claims)), "claims": torch.from_numpy(cells)}
            )
            with self._inference():
                logits[part] = self.model.relation_logits(**inputs, pairs=len(units[part])).cpu()
        outputs = {"logits": logits, "final_logits": self.model.calibrated(logits)}
        return {name: outputs[name].numpy() for name in fields}

    @cached_property
    def _classify(self) -> Callable | None:
        if not self.uses_low_precision:
            return None
        if gains_from_bf16(self.model.device):
            return ShortDeberta(self.model.backbone, Bf16Linear, dtype=torch.bfloat16)
        return ShortDeberta(self.model.backbone, Int8Linear)
