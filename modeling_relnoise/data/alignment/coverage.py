"""How much of a knowledge base was found in the documents."""

from collections import Counter, defaultdict
from collections.abc import Sequence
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
    mentions: Counter[str] = field(default_factory=Counter)
    ambiguous_mentions: Counter[str] = field(default_factory=Counter)
    sentences: int = 0
    labelled_sentences: int = 0
    lists_skipped: int = 0
    related_pairs: int = 0
    unrelated_pairs: int = 0
    negatives: int = 0

    def add_pairs(self, related: Sequence[tuple[int, tuple[str, str], Sequence[str]]], unrelated: int) -> None:
        """Count a batch of sentences, given the (sentence number, keys, relations) of each pair that has a fact."""
        self.related_pairs += len(related)
        self.unrelated_pairs += unrelated
        self.labelled_sentences += len({sentence for sentence, _, _ in related})
        occurrences = set()
        for sentence, pair, relations in related:
            for relation in relations:
                self.matched_pairs[relation].add(pair)
                occurrences.add((relation, sentence))
        self.sentences_by_relation.update(relation for relation, _ in occurrences)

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
        found, total = matched.total(), self.facts.total()
        lines = [
            f"Facts matched: {found:,} of {total:,} ({found / total:.1%})",
            f"Sentences with a fact: {self.labelled_sentences:,} of {self.sentences:,}",
            f"Pairs with a fact: {self.related_pairs:,}",
            f"Pairs with none, kept as NA: {self.negatives:,} of {self.unrelated_pairs:,}",
            f"Names found: {_commonest(self.mentions)}",
            f"Ambiguous names left unlabelled: {_commonest(self.ambiguous_mentions)}",
        ]
        if self.lists_skipped:
            lines.append(f"Sentences skipped as long lists of names: {self.lists_skipped:,}")

        lines.append(f"\n{'facts':>9} {'matched':>9} {'sentences':>9}  relation")
        for relation in sorted(self.facts, key=lambda relation: (-self.sentences_by_relation[relation], relation)):
            counts = self.facts[relation], matched[relation], self.sentences_by_relation[relation]
            remark = "  (too thin to learn)" if relation in thin else ""
            lines.append(" ".join(f"{count:>9,}" for count in counts) + f"  {relation}{remark}")
        return "\n".join(lines)


def _commonest(names: Counter[str]) -> str:
    shown = ", ".join(f"{name} ({count:,})" for name, count in names.most_common(_NAMES_SHOWN))
    return f"{len(names):,}, most often {shown}" if names else "0"
