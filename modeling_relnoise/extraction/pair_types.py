"""Which relations a pair of entity types may have: as the model declares, or as a zero-shot model finds in the text."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import compress

import numpy as np

from modeling_relnoise.data.text.windows import Pair, Window
from modeling_relnoise.models.constraints import may_relate
from modeling_relnoise.models.modeling_entailment import EntailmentConfig
from modeling_relnoise.models.names import known_type
from modeling_relnoise.models.prediction import Predictor

logger = logging.getLogger(__name__)

Types = tuple[str | None, str | None]

# So many pairs of two types are read to judge those types, and no fewer will do.
MOST_PAIRS, LEAST_PAIRS = 200, 50
SURE_SCORE, LEAST_SURE = 0.8, 10
# Types are ruled out if a relation is surely stated of them at under this part of its best rate.
RATE_PART = 0.5


class PairTypes:
    """Left to itself, "X causes Y" is read between two diseases nearly as often as from a drug to a disease."""

    def __init__(self, model: Predictor) -> None:
        self.relations = model.config.relations
        self._wordings = [model.processor.templates.get(name, {}) for name in self.relations]
        self._possible: dict[Types, list[bool]] = {}
        # The relations and types that `discover` has ruled out.
        self.ruled_out: list[tuple[int, Types]] = []
        untyped = [not (each.get("head_types") or each.get("tail_types")) for each in self._wordings]
        self._open = np.flatnonzero(untyped)[1:].tolist() if isinstance(model.config, EntailmentConfig) else []

    @property
    def are_open(self) -> bool:
        """Whether there is anything to `discover`."""
        return bool(self._open)

    def possible(self, window: Window, pair: Pair) -> list[bool]:
        """For each relation."""
        return self._of(types_of(window, pair))

    def explain_silence(self, met: Collection[Types], known: Collection[str]) -> None:
        """Names the relations that no pair could have, if the documents have types that the model has never met."""
        strange = sorted({kind for types in met for kind in types if kind and not known_type(kind, known)})
        silent = [
            name for at, name in enumerate(self.relations) if at and not any(self._of(types)[at] for types in met)
        ]
        if strange and silent:
            logger.warning(
                "No pair has the types of %s. The documents have %s, which the model does not know; it knows %s.",
                *map(", ".join, (silent, strange, known)),
            )

    def discover(self, windows: Iterable[Window], score: Callable[[list[Window]], np.ndarray]) -> None:
        samples: dict[Types, list[Window]] = defaultdict(list)
        for window in windows:
            for pair in () if window.across else window.pairs:
                samples[types_of(window, pair)].append(window._replace(pairs=[pair]))
        judged = [types for types, sample in samples.items() if all(types) and len(sample) >= LEAST_PAIRS]
        if len(judged) < 2:
            return
        sure = [score(_spread(samples[types])) > SURE_SCORE for types in judged]
        for column in self._open:
            counts, rates = np.array([(each[:, column].sum(), each[:, column].mean()) for each in sure]).T
            if counts[rates.argmax()] >= LEAST_SURE:
                self._rule_out(column, judged, rates < RATE_PART * rates.max())

    def _rule_out(self, column: int, judged: list[Types], seldom: np.ndarray) -> None:
        for types, is_seldom in zip(judged, seldom, strict=True):
            self._of(types)[column] = not is_seldom
        self.ruled_out += [(column, types) for types in compress(judged, seldom)]
        if seldom.any():
            logger.warning(
                "%s is seldom stated of %s, so those pairs are left out. Declare its types in the templates to decide.",
                self.relations[column],
                ", ".join(f"{head} to {tail}" for head, tail in compress(judged, seldom)),
            )

    def _of(self, types: Types) -> list[bool]:
        if types not in self._possible:
            self._possible[types] = [False, *(may_relate(each, *types) for each in self._wordings[1:])]
        return self._possible[types]


def types_of(window: Window, pair: Pair) -> Types:
    return window.mentions[pair[0]].type, window.mentions[pair[1]].type


def _spread(sample: list[Window]) -> list[Window]:
    return [sample[place] for place in np.random.default_rng(0).permutation(len(sample))[:MOST_PAIRS]]
