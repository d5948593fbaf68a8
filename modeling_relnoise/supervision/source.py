"""The shape of every source: an opinion on what each sentence states."""

import numpy as np

from modeling_relnoise.data.corpus import Corpus


class Source:
    """Votes on whether each example states each relation. The label model works out how much say that deserves.

    Args:
        name: the key of its score in an audit's rows.
        title: what a reason calls it; by default its name.

    Example:
        >>> class Nearness(Source):
        ...     name = "nearness"
        ...
        ...     def vote(self, corpus):
        ...         return np.where(corpus.gaps < 5, 2.0, np.nan)[:, None]
        >>> rows = audit("train.jsonl", entailment_model="none", sources=[Nearness()])
    """

    name: str
    # Further columns of the data that it reads from `corpus.fields`.
    fields: tuple[str, ...] = ()
    # Agreeing with labels that it was trained on proves little.
    learns_from_labels = False
    # Whether it reads every label well enough to say how many are wrong, and not only which.
    counts_errors = False
    # Whether it goes by the labels' names, which may say less than the labels mean.
    guesses = False
    # Whether `vote_again` is worth calling.
    votes_twice = False
    # Why it has no opinion, if it has none.
    excuse: str | None = None

    @property
    def title(self) -> str:
        return self.name

    def vote(self, corpus: Corpus) -> np.ndarray:
        """Its opinion of everything, or of all that it can afford to read at first.

        Args:
            corpus: the data.

        Returns:
            Log-odds, [example, relation] or [example, 1] for all relations alike: over 0 is for, under 0 is against,
            and NaN abstains. Column 0, no relation, is not read.
        """
        raise NotImplementedError

    def vote_again(self, corpus: Corpus, votes: np.ndarray, pred_probs: np.ndarray) -> np.ndarray:
        """Its final votes, once it has seen what all the sources together make of the data."""
        return votes
