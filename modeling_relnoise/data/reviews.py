"""People's verdicts on the rows of an audit, applied to the records by row id."""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import permutations
from typing import NamedTuple
from uuid import uuid4

from datasets import Dataset

from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.data.output import unguarded
from modeling_relnoise.data.records import to_table
from modeling_relnoise.data.tables import Column, read_table
from modeling_relnoise.models.fields import canonical_label
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record, Relation, keyword

logger = logging.getLogger(__name__)

_CONFIRMS = ("correct", "yes", "ok")
_REJECTS = ("wrong", "no")
_COLUMNS = (Column("id"), Column("verdict"), Column("suggested", required=False), Column("relation", required=False))


class Verdict(NamedTuple):
    """A filled `verdict` cell, with the label that the audit suggested beside it."""

    text: str
    suggested: str
    path: AnyPath
    line: int

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {problem}")


def row_id(text: str, head_span: Sequence[int], tail_span: Sequence[int], label: str) -> str:
    """An id that depends on nothing but the row's content. The prefix keeps a spreadsheet from reading a number."""
    content = f"{head_span[0]} {head_span[1]} {tail_span[0]} {tail_span[1]} {len(label)} {label}{text}"
    return "row_" + hashlib.blake2b(content.encode(), digest_size=8).hexdigest()


def read_verdicts(path: AnyPath) -> dict[str, list[Verdict]]:
    """The verdicts of an audit CSV, by row id. Identical rows share an id, so one id may have several."""
    verdicts: dict[str, list[Verdict]] = {}
    for line, row in read_table(path, _COLUMNS):
        if row["verdict"]:
            verdict = Verdict(unguarded(row["verdict"]), unguarded(row.get("suggested", "")), path, line)
            if not row["id"]:
                raise verdict.error(f"the verdict {verdict.text!r} has no id; delete the line if it is not a row")
            verdicts.setdefault(row["id"].lower(), []).append(verdict)
    return verdicts


def apply_reviews(dataset: Dataset, path: AnyPath) -> Dataset:
    """The records, with each relation that has a verdict in the audit CSV relabelled and marked `reviewed`.

    Every verdict must match a row, so apply them before a validation set is split off.
    """
    verdicts = read_verdicts(path)
    records = to_table(dataset).select(["text", "entities", "relations", "all_pairs"]).to_pylist()
    labels = {NO_RELATION, *(each["label"] or NO_RELATION for record in records for each in record["relations"])}
    spellings = {label: [each for each in labels if keyword(each) == keyword(label)] for label in labels}
    given = dict(row for record in records for row in _review(record, verdicts, spellings))
    _check_unedited(path, given)
    if not verdicts:
        raise InputError(f"{path}: the verdict column is empty; fill it in and save the file as CSV")
    for key, (verdict, *_) in verdicts.items():
        if key not in given:
            raise verdict.error(f"no row has the id {key!r}; the data must be as it was when audited")
    logger.info("Applied %d verdicts from %s", len(verdicts), path)
    relations = [record["relations"] for record in records]
    # Left to itself, `add_column` would hash every relation for its fingerprint.
    reviewed = dataset.remove_columns("relations").add_column(
        "relations", relations, feature=dataset.features["relations"], new_fingerprint=uuid4().hex
    )
    return reviewed.select_columns(dataset.column_names)


def _review(
    record: Record, verdicts: Mapping[str, list[Verdict]], spellings: Mapping[str, list[str]]
) -> Iterator[tuple[str, str]]:
    """Change the record in place, and yield each row's id and former label. An audit may have respelled the label."""
    spans = [(entity["start"], entity["end"]) for entity in record["entities"]]
    listed = len(record["relations"])
    for index, relation in enumerate([*record["relations"], *_unlisted_pairs(record)]):
        label, ends = relation["label"] or NO_RELATION, (spans[relation["head"]], spans[relation["tail"]])
        keys = [row_id(record["text"], *ends, spelling) for spelling in spellings[label]]
        if found := [verdict for key in keys for verdict in verdicts.get(key, ())]:
            relation.update({"label": _agreed_label(found, label, spellings.keys()), "reviewed": True})
            if index >= listed:
                record["relations"].append(relation)
        yield from ((key, label) for key in keys)


def _check_unedited(path: AnyPath, given: Mapping[str, str]) -> None:
    """A correction typed over the label would be lost in silence."""
    for line, row in read_table(path, _COLUMNS):
        label, shown = given.get(row["id"].lower()), canonical_label(unguarded(row.get("relation", "")))
        if label and row.get("relation") and keyword(label) != keyword(str(shown)):
            raise InputError(
                f"{path}, line {line}: the relation was changed from {label!r} to {shown!r}. Only verdicts count: "
                "write each new label in the verdict column, and delete the relation column"
            )


def _unlisted_pairs(record: Record) -> list[Relation]:
    if not record["all_pairs"]:
        return []
    listed = {(relation["head"], relation["tail"]) for relation in record["relations"]}
    pairs = permutations(range(len(record["entities"])), 2)
    return [{"head": head, "tail": tail, "label": NO_RELATION} for head, tail in pairs if (head, tail) not in listed]


def _agreed_label(verdicts: Sequence[Verdict], current: str, labels: Set[str]) -> str:
    first, *others = verdicts
    label = _new_label(first, current, labels)
    for other in others:
        if _new_label(other, current, labels) != label:
            raise other.error(f"the verdict {other.text!r} conflicts with {first.text!r} on line {first.line}")
    return label


def _new_label(verdict: Verdict, current: str, labels: Set[str]) -> str:
    word = verdict.text.casefold()
    if word in _CONFIRMS:
        return current
    if word in _REJECTS:
        if current == NO_RELATION:
            # Keeping NA and marking it reviewed would do the opposite of what was meant.
            raise verdict.error(f"{verdict.text!r} on a row labelled NA; write the relation it states, or 'correct'")
        return NO_RELATION
    if word == "suggested":
        if not verdict.suggested:
            raise verdict.error("the verdict is 'suggested', but the row has no suggested label")
        return canonical_label(verdict.suggested) or NO_RELATION
    return _named_label(verdict, labels)


def _named_label(verdict: Verdict, labels: Set[str]) -> str:
    name = canonical_label(verdict.text) or NO_RELATION
    if name in labels or name in (NO_RELATION, verdict.suggested):
        return name
    matches = sorted(label for label in labels if keyword(label) == keyword(name))
    if matches:
        return matches[0]
    choices = ", ".join([*_CONFIRMS, *_REJECTS, "suggested"])
    raise verdict.error(
        f"unknown verdict {verdict.text!r}; write one of {choices}, or the name of a relation in the data"
    )
