"""Sources that name one label for a pair: a user's rule, or another system's labels."""

from collections.abc import Callable, Iterable

import numpy as np

from modeling_relnoise.data.corpus import Corpus, Mention
from modeling_relnoise.data.tables import cell_text
from modeling_relnoise.models.columns import Categorical
from modeling_relnoise.models.names import canonical_label
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.source import Source

# The log-odds of a plain yes. Only its sign matters much: the label model sets the scale.
YES = 3.0


class Rule(Source):
    """A function as a source.

    Args:
        function: takes a sentence, its head and its tail, each with `start`, `end` and `type`. It gives a relation's
            name, "NA", or `None` to abstain.
        name: by default the function's.

    Example:
        >>> def birth(text, head, tail):
        ...     return "born_in" if "born in" in text and tail.type == "LOCATION" else None
        >>> rows = audit("train.jsonl", entailment_model="none", sources=[Rule(birth, "births")])
    """

    def __init__(self, function: Callable[[str, Mention, Mention], str | None], name: str | None = None) -> None:
        self.function = function
        self.name = name or function.__name__

    @property
    def title(self) -> str:
        return f"the rule {self.name}"

    def vote(self, corpus: Corpus) -> np.ndarray:
        labels = (self.function(*corpus.mentioned(example)) for example in range(len(corpus)))
        return _votes(self, corpus, np.arange(len(corpus)), labels)


class LabelColumn(Source):
    """A further column of the data, with another system's label for each row of one pair. A blank abstains.

    Args:
        name: the column's.

    Example:
        >>> rows = read_records("train.jsonl")
        >>> rows = rows.add_column("old_model", [row["relations"][0]["label"] for row in rows])
        >>> "old_model" in next(audit(rows, entailment_model="none", sources=[LabelColumn("old_model")]))["scores"]
        True
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.fields = (name,)

    @property
    def title(self) -> str:
        return f"the column {self.name}"

    def vote(self, corpus: Corpus) -> np.ndarray:
        if self.name not in corpus.fields:
            raise InputError(f"the data has no column {self.name!r}")
        if np.bincount(corpus.rows.records).max() > 1:
            raise InputError(f"the column {self.name!r} needs data with one pair a row")
        labels = (cell_text(corpus.fields[self.name][record]) for record in corpus.rows.records)
        return _votes(self, corpus, corpus.rows.examples, labels)


def _votes(source: Source, corpus: Corpus, examples: np.ndarray, labels: Iterable[str | None]) -> np.ndarray:
    """For each example's named relations, and against its others."""
    named = Categorical.of(canonical_label(label) or None for label in labels).spelled_as(corpus.relations)
    if unknown := sorted(set(named.values) - {None, *corpus.relations}):
        raise InputError(f"{source.title} gives {unknown[0]!r}, which is no label of the data")
    columns = named.among(corpus.relations, default=-1)
    examples, columns = examples[columns >= 0], columns[columns >= 0]
    votes = np.full(corpus.labels.shape, np.nan, np.float32)
    votes[examples] = -YES
    votes[examples, columns] = YES
    return votes
