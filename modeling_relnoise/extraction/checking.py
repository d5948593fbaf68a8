"""An extraction beside the true facts, and beside the trivial guess that every pair of the right types is related."""

from functools import cached_property
from typing import Any

import numpy as np

from modeling_relnoise.data.alignment.documents import Documents
from modeling_relnoise.evaluation.gold import Gold
from modeling_relnoise.evaluation.metrics import best_threshold, precise_threshold, precision_recall_f1
from modeling_relnoise.extraction.facts import Extraction
from modeling_relnoise.extraction.journal import Journal
from modeling_relnoise.extraction.pooling import Claim, ExtractedFact, Finding
from modeling_relnoise.extraction.predictions import Scored


class Check:
    """The baseline gives each pair in one sentence the commonest true relation that its types allow."""

    def __init__(self, extraction: Extraction, gold: Gold) -> None:
        self.extraction, self.gold = extraction, gold
        self._counts = np.array([1 + gold.counts[name] for name in extraction.pool.relations])
        self._guesses: dict[Claim, ExtractedFact] = {}
        self._documents: set[str] = set()

    def read(self, documents: Documents, journal: Journal | None = None) -> None:
        for findings, guesses, ids in self.extraction.summaries(documents, self._summarise, journal):
            self.extraction.pool.add(findings)
            self._documents.update(ids)
            for claim, guess in guesses:
                self._guesses.setdefault(Claim(*claim), guess)
        self.gold.place_in(self._documents)

    def _summarise(self, batch: list[Scored]) -> tuple[list[Finding], list[Finding], list[str]]:
        pool = self.extraction.pool
        guesses: list[Finding] = []
        seen: set[Claim] = set()
        for scored in batch:
            if not scored.window.across:
                commonest = (scored.possible * self._counts).argmax(axis=1).tolist()
                guesses += pool.first_findings(scored, [(1.0, *cell) for cell in enumerate(commonest)], seen)
        ids = {scored.document.id for scored in batch if pool.per_document}
        return self.extraction.findings(batch), guesses, list(ids)

    def threshold_for(self, precision: float) -> float:
        # Under the pool's floor lie facts that were never counted.
        return max(precise_threshold(*self._candidates[:2], precision), self.extraction.pool.least)

    def figures(self) -> dict[str, Any]:
        scores, hits, true = self._candidates
        said = scores > self.extraction.threshold
        guessed, _ = self.gold.hits(list(self._guesses.values()))
        baseline = precision_recall_f1(guessed.sum(), len(guessed), true)
        return {
            **precision_recall_f1(hits[said].sum(), said.sum(), true),
            **{f"baseline_{name}": value for name, value in baseline.items()},
            "true_facts": true,
            "threshold": self.extraction.threshold,
            "best_threshold": max(best_threshold(scores, hits, true), self.extraction.pool.least),
        }

    @cached_property
    def _candidates(self) -> tuple[np.ndarray, np.ndarray, int]:
        facts = sorted(self.extraction.pool.facts(), key=lambda fact: -fact["score"])
        return np.array([fact["score"] for fact in facts]), *self.gold.hits(facts)
