"""How much of a knowledge base was found in the documents."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

# With fewer distinct facts, a model learns their names instead of the relation.
MIN_FACTS_TO_LEARN = 10
_NAMES_SHOWN = 10


@dataclass
class Coverage:
    """Counts from one labelling. Its `str` is the report that `relnoise label` prints."""

    facts: Counter[str]
    matched_pairs: defaultdict[str, set[tuple[str, str]]] = field(default_factory=lambda: defaultdict(set))
    sentences_by_relation: Counter[str] = field(default_factory=Counter)
    ambiguous_mentions: Counter[str] = field(default_factory=Counter)
    sentences: int = 0
    labelled_sentences: int = 0
    lists_skipped: int = 0
    mentions: int = 0
    related_pairs: int = 0
    unrelated_pairs: int = 0
    negatives: int = 0

    def add_sentence(self, facts: list[tuple[str, tuple[str, str]]]) -> None:
        """Count one sentence, given the (relation, pair of keys) of each fact that labels it."""
        self.labelled_sentences += 1
        for relation, pair in facts:
            self.matched_pairs[relation].add(pair)
        for relation in {relation for relation, _ in facts}:
            self.sentences_by_relation[relation] += 1

    @property
    def matched_facts(self) -> Counter[str]:
        return Counter({relation: len(pairs) for relation, pairs in self.matched_pairs.items()})

    @property
    def thin_relations(self) -> list[str]:
        """The relations with too few matched facts to learn, the unmatched included."""
        matched = self.matched_facts
        return sorted(relation for relation in self.facts if matched[relation] < MIN_FACTS_TO_LEARN)

    def __str__(self) -> str:
        matched, thin = self.matched_facts, set(self.thin_relations)
        lines = [
            f"Facts matched: {matched.total():,} of {self.facts.total():,} ({matched.total() / self.facts.total():.1%})",
            f"Sentences with a fact: {self.labelled_sentences:,} of {self.sentences:,}",
            f"Pairs: {self.related_pairs:,} with a fact, {self.negatives:,} of {self.unrelated_pairs:,} others as NA",
        ]
        if ambiguous := self.ambiguous_mentions:
            shown = ", ".join(f"{name} ({count:,})" for name, count in ambiguous.most_common(_NAMES_SHOWN))
            lines.append(f"Ambiguous names: {len(ambiguous):,}, left unlabelled {ambiguous.total():,} times: {shown}")
        if self.lists_skipped:
            lines.append(f"Sentences skipped as long lists of names: {self.lists_skipped:,}")

        lines.append(f"\n{'facts':>9} {'matched':>9} {'sentences':>9}  relation")
        for relation in sorted(self.facts, key=lambda relation: (-self.sentences_by_relation[relation], relation)):
            counts = self.facts[relation], matched[relation], self.sentences_by_relation[relation]
            remark = "  (too thin to learn)" if relation in thin else ""
            lines.append(" ".join(f"{count:>9,}" for count in counts) + f"  {relation}{remark}")
        return "\n".join(lines)
