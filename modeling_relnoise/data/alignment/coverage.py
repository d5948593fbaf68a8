"""How much of a knowledge base was found in the documents."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence, Set
from dataclasses import dataclass, field

from modeling_relnoise.data.alignment.linking import Tally
from modeling_relnoise.data.alignment.sampling import Drawn

# With fewer distinct facts, a model learns their names instead of the relation.
MIN_FACTS_TO_LEARN = 10
_NAMES_SHOWN = 10


@dataclass
class Coverage:
    """Counts from one labelling. Its `str` is the report that `relnoise label` prints."""

    facts: Counter[str]
    symmetric: Set[str]
    tally: Tally = field(default_factory=Tally)
    matched_pairs: defaultdict[str, set[Hashable]] = field(default_factory=lambda: defaultdict(set))
    sentences_by_relation: Counter[str] = field(default_factory=Counter)
    labelled_sentences: int = 0
    drawn: Drawn = field(default_factory=Drawn)

    def add(self, pairs: Sequence[tuple[Hashable, Hashable]], labels: Sequence[Sequence[str]], across: bool) -> None:
        """Counts one sentence, given the keys and the relations of each of its pairs."""
        if across or not any(labels):
            return
        self.labelled_sentences += 1
        self.sentences_by_relation.update({relation for own in labels for relation in own})
        for pair, own in zip(pairs, labels, strict=True):
            for relation in own:
                self.matched_pairs[relation].add(frozenset(pair) if relation in self.symmetric else pair)

    def merge(self, other: "Coverage") -> None:
        self.tally.add(other.tally)
        self.labelled_sentences += other.labelled_sentences
        self.sentences_by_relation.update(other.sentences_by_relation)
        for relation, pairs in other.matched_pairs.items():
            self.matched_pairs[relation] |= pairs

    @property
    def sentences(self) -> int:
        return self.tally.sentences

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
            str(self.drawn),
            f"Names found: {_commonest(self.tally.names)}",
            f"Ambiguous names left unlabelled: {_commonest(self.tally.ambiguous_names)}",
        ]
        if self.tally.lists_skipped:
            lines.append(f"Sentences skipped as long lists of names: {self.tally.lists_skipped:,}")

        lines.append(f"\n{'facts':>9} {'matched':>9} {'sentences':>9}  relation")
        for relation in sorted(self.facts, key=lambda relation: (-self.sentences_by_relation[relation], relation)):
            counts = self.facts[relation], matched[relation], self.sentences_by_relation[relation]
            remark = "  (symmetric)" if relation in self.symmetric else ""
            remark += "  (too thin to learn)" if relation in thin else ""
            lines.append(" ".join(f"{count:>9,}" for count in counts) + f"  {relation}{remark}")
        return "\n".join(lines)


def _commonest(names: Counter[str]) -> str:
    shown = ", ".join(f"{name} ({count:,})" for name, count in names.most_common(_NAMES_SHOWN))
    return f"{len(names):,}, most often {shown}" if names else "0"
