"""The rival to offering rows at random: those that the label model is least sure of, spread over the relations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle
from operator import itemgetter

from modeling_relnoise.auditing.queue import random_order
from modeling_relnoise.auditing.rows import AuditRow

RANDOM_EVERY = 4


def least_sure(rows: Sequence[AuditRow]) -> Iterator[AuditRow]:
    """Three rows in four by uncertainty, and every fourth at random."""
    waiting = {row["id"]: row for row in rows if "verdict" not in row}
    offered, drawn = iter(_most_telling_first(list(waiting.values()))), iter(random_order(rows))
    turns = cycle([*[offered] * (RANDOM_EVERY - 1), drawn])
    while waiting:
        if row := next((each for each in next(turns) if each["id"] in waiting), None):
            yield waiting.pop(row["id"])


def _most_telling_first(rows: Sequence[AuditRow]) -> list[AuditRow]:
    """Each relation's most uncertain rows. It gets turns by the root of its uncertainty in all."""
    by_relation = defaultdict(list)
    for row in sorted(rows, key=lambda row: abs(row["noise_score"] - 0.5)):
        by_relation[row["relation"]].append(row)
    turns = []
    for group in by_relation.values():
        rate = max(sum(row["noise_score"] * (1 - row["noise_score"]) for row in group), 1e-9) ** 0.5
        turns += [(place / rate, row) for place, row in enumerate(_new_names_first(group), 1)]
    return [row for _, row in sorted(turns, key=itemgetter(0))]


def _new_names_first(rows: list[AuditRow]) -> list[AuditRow]:
    seen: Counter[tuple[str, str]] = Counter()

    def repeats(row: AuditRow) -> int:
        names = row["h"]["name"], row["t"]["name"]
        seen[names] += 1
        return seen[names]

    return sorted(rows, key=repeats)
