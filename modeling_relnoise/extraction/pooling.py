"""Gathering what a model reads, sentence by sentence, into one row for each fact."""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

import numpy as np

from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase
from modeling_relnoise.data.text.windows import Mention
from modeling_relnoise.extraction.predictions import Scored
from modeling_relnoise.models.names import known_type

MAX_EVIDENCE = 10
# A sentence that scores less than this, and less than the threshold, is no evidence.
LEAST_EVIDENCE = 0.1
# Sentences repeat each other and a model repeats its mistakes, so each counts for this part of the one before it.
DISCOUNT = 0.5


class Span(TypedDict):
    text: str
    start: int
    end: int


class Statement(TypedDict):
    """One sentence or two. `offset` counts from the start of `source`, the spans from that of `text`."""

    text: str
    source: str
    offset: int
    head: Span
    tail: Span
    score: float


class ExtractedFact(TypedDict):
    """`score` pools the `evidence`, which is the best few of its `sentences`."""

    head: str
    relation: str
    tail: str
    score: float
    status: Literal["known", "new"] | None
    sentences: int
    head_id: str | None
    tail_id: str | None
    head_type: str | None
    tail_type: str | None
    evidence: list[Statement]
    document: NotRequired[str]


class Claim(NamedTuple):
    """A relation between two entities, by their keys. It has a `document` if facts are kept apart by that."""

    document: str | None
    head: str
    relation: str
    tail: str


# A fact as one sentence states it.
Finding = tuple[Claim, ExtractedFact]
# A score, with its row and column in a window's scores.
Reading = tuple[float, int, int]


def pooled_score(scores: Sequence[float]) -> float:
    """The chance that any sentence states the fact, given their scores from the best down."""
    if len(scores) == 1:
        return scores[0]
    return 1 - math.prod((1 - score) ** DISCOUNT**rank for rank, score in enumerate(scores))


def flattened(fact: ExtractedFact) -> dict[str, Any]:
    """With only its best sentence, for the formats that cannot nest."""
    best = fact["evidence"][0]
    return {
        **fact,
        "evidence": best["text"],
        "source": best["source"],
        "offset": best["offset"],
        "head_start": best["head"]["start"],
        "head_end": best["head"]["end"],
        "tail_start": best["tail"]["start"],
        "tail_end": best["tail"]["end"],
    }


class FactPool:
    """Only the facts are held in memory, not the documents."""

    def __init__(
        self,
        relations: Sequence[str],
        symmetric: Collection[str],
        kb: KnowledgeBase | None,
        per_document: bool,
        least: float,
    ) -> None:
        self.relations, self.symmetric = relations, symmetric
        self.kb = kb
        self.per_document = per_document
        self.least = least
        self._facts: dict[Claim, ExtractedFact] = {}
        # An entity has the same name in all its facts.
        self._names: dict[str, str] = {}

    def findings(self, scored: Scored) -> Iterator[Finding]:
        """A sentence that repeats a name gives the same fact more than once. Its best reading counts."""
        rows, columns = np.nonzero(scored.scores > self.least)
        readings = zip(scored.scores[rows, columns].tolist(), rows.tolist(), columns.tolist(), strict=True)
        return self.first_findings(scored, sorted(readings, key=lambda reading: -reading[0]), set())

    def first_findings(self, scored: Scored, readings: Iterable[Reading], seen: set[Claim]) -> Iterator[Finding]:
        """Those whose claims are not yet `seen`, which it adds them to."""
        document = scored.document.id if self.per_document else None
        for score, row, column in readings:
            head, tail = (scored.window.mentions[end] for end in scored.window.pairs[row])
            relation = self.relations[column]
            if relation in self.symmetric and head.key > tail.key:
                head, tail = tail, head
            claim = Claim(document, head.key, relation, tail.key)
            if claim not in seen:
                seen.add(claim)
                yield claim, self._fact(claim, head, tail, _statement(scored, head, tail, score))

    def add(self, findings: Iterable[Finding]) -> None:
        for parts, found in findings:
            claim = Claim(*parts)
            fact = self._facts.setdefault(claim, found)
            if fact is found:
                fact["head"] = self._names.setdefault(claim.head, fact["head"])
                fact["tail"] = self._names.setdefault(claim.tail, fact["tail"])
            else:
                evidence = fact["evidence"] + found["evidence"]
                fact["evidence"] = heapq.nlargest(MAX_EVIDENCE, evidence, key=lambda each: each["score"])
                fact["sentences"] += 1

    def facts(self) -> Iterator[ExtractedFact]:
        for fact in self._facts.values():
            # A copy of a sentence, as in syndicated news, makes its fact no surer.
            by_text = {each["text"]: each["score"] for each in reversed(fact["evidence"])}
            fact["score"] = pooled_score(sorted(by_text.values(), reverse=True))
            yield fact

    def _fact(self, claim: Claim, head: Mention, tail: Mention, statement: Statement) -> ExtractedFact:
        fact = ExtractedFact(
            head=" ".join(head.name.split()),
            relation=claim.relation,
            tail=" ".join(tail.name.split()),
            score=0.0,
            status=self._status(head, claim.relation, tail),
            sentences=1,
            head_id=head.id,
            tail_id=tail.id,
            head_type=self._type(head),
            tail_type=self._type(tail),
            evidence=[statement],
        )
        if claim.document is not None:
            fact["document"] = claim.document
        return fact

    def _type(self, mention: Mention) -> str | None:
        """As the table spells it, where a tagger has another name for it."""
        listed = known_type(mention.type, self.kb.types) if mention.type and self.kb else None
        return listed or mention.type

    def _status(self, head: Mention, relation: str, tail: Mention) -> Literal["known", "new"] | None:
        if self.kb is None:
            return None
        ways = [(head, tail), (tail, head)] if relation in self.symmetric else [(head, tail)]
        return "known" if any(self.kb.has_fact(one, relation, other) for one, other in ways) else "new"


def _statement(scored: Scored, head: Mention, tail: Mention, score: float) -> Statement:
    text = scored.window.text
    first, second = (Span(text=text[each.start : each.end], start=each.start, end=each.end) for each in (head, tail))
    source, offset = scored.document.source, scored.window.offset
    return Statement(text=text, source=source, offset=offset, head=first, tail=second, score=score)
