"""What to review next. Random rows teach as much as the least sure ones, and they also count the wrong labels."""

from collections.abc import Sequence
from operator import itemgetter

from modeling_relnoise.auditing.rows import AuditRow
from modeling_relnoise.models.schema import NO_RELATION


def random_order(rows: Sequence[AuditRow]) -> list[AuditRow]:
    """The relation labels by id. An id is a digest, so however far someone gets, they have judged a random sample."""
    return sorted({row["id"]: row for row in rows if row["relation"] != NO_RELATION}.values(), key=itemgetter("id"))


def review_queue(rows: Sequence[AuditRow]) -> list[AuditRow]:
    """Each distinct row that has no verdict yet. Those with no relation come last, the most doubtful first."""
    unrelated = {row["id"]: row for row in rows if row["relation"] == NO_RELATION}
    ordered = [*random_order(rows), *sorted(unrelated.values(), key=itemgetter("noise_score"), reverse=True)]
    return [row for row in ordered if "verdict" not in row]
