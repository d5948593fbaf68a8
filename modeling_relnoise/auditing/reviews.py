"""People's verdicts on the rows of an audit, applied to the records by row id."""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import permutations
from typing import NamedTuple, Unpack
from uuid import uuid4

from datasets import Dataset

from modeling_relnoise.data.files import AnyPath, InputFile, Place, Reading
from modeling_relnoise.data.records import to_table
from modeling_relnoise.data.tables import Column, read_table
from modeling_relnoise.data.writing import unguarded
from modeling_relnoise.models.names import canonical_label, keyword
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record, Relation

logger = logging.getLogger(__name__)

_CONFIRMS = ("correct", "yes", "ok", "true")
_REJECTS = ("wrong", "no", "false")
_COLUMNS = (Column("id"), Column("verdict"), Column("suggested", required=False), Column("relation", required=False))


class Verdict(NamedTuple):
    """A filled `verdict` cell, with the label that the audit suggested beside it."""

    text: str
    suggested: str
    line: Place


def row_id(text: str, head_span: Sequence[int], tail_span: Sequence[int], label: str) -> str:
    """An id that depends on nothing but the row's content. The prefix keeps a spreadsheet from reading a number."""
    content = f"{head_span[0]} {head_span[1]} {tail_span[0]} {tail_span[1]} {len(label)} {label}{text}"
    return "row_" + hashlib.blake2b(content.encode(), digest_size=8).hexdigest()


def apply_reviews(dataset: Dataset, path: AnyPath, **reading: Unpack[Reading]) -> Dataset:
    """The records, with each relation that has a verdict in the audit sheet relabelled and marked `reviewed`.

    Every verdict must match a row, so apply them before a validation set is split off.
    """
    records = to_table(dataset).select(["text", "entities", "relations", "all_pairs"]).to_pylist()
    labels = {NO_RELATION, *(each["label"] or NO_RELATION for record in records for each in record["relations"])}
    # An audit may have respelled the label.
    spellings = {label: [each for each in labels if keyword(each) == keyword(label)] for label in labels}
    given = {key: label for record in records for _, label, keys in _rows(record, spellings) for key in keys}
    decided = _read_sheet(InputFile(path, **reading), given, labels)
    for record in records:
        for relation, _, keys in _rows(record, spellings):
            if found := [decided[key] for key in keys if key in decided]:
                if not any(relation is each for each in record["relations"]):
                    record["relations"].append(relation)
                relation.update({"label": found[0], "reviewed": True})
    logger.info("Applied %d verdicts from %s", len(decided), path)
    relations = [record["relations"] for record in records]
    # Left to itself, `add_column` would hash every relation for its fingerprint.
    reviewed = dataset.remove_columns("relations").add_column(
        "relations", relations, feature=dataset.features["relations"], new_fingerprint=uuid4().hex
    )
    return reviewed.select_columns(dataset.column_names)


def _rows(record: Record, spellings: Mapping[str, list[str]]) -> Iterator[tuple[Relation, str, list[str]]]:
    """Each relation of a record, listed or not, with its label and the ids that an audit may have given it."""
    spans = [(entity["start"], entity["end"]) for entity in record["entities"]]
    for relation in [*record["relations"], *_unlisted_pairs(record)]:
        label, ends = relation["label"] or NO_RELATION, (spans[relation["head"]], spans[relation["tail"]])
        yield relation, label, [row_id(record["text"], *ends, spelling) for spelling in spellings[label]]


def _read_sheet(file: InputFile, given: Mapping[str, str], labels: Set[str]) -> dict[str, str]:
    """The new label of each row that has a verdict. Identical rows share an id, so one id may have several."""
    decided: dict[str, tuple[str, Verdict]] = {}

    def decide(placed: tuple[Place, Mapping[str, str]]) -> None:
        line, row = placed
        key = row["id"].lower()
        verdict = Verdict(unguarded(row["verdict"]), unguarded(row.get("suggested", "")), line)
        if key in given:
            _check_unedited(unguarded(row.get("relation", "")), given[key])
        if not verdict.text:
            return
        if not key:
            raise InputError(f"the verdict {verdict.text!r} has no id; delete the line if it is not a row")
        if key not in given:
            raise InputError(f"no row has the id {key!r}; the data must be as it was when audited")
        label = _new_label(verdict, given[key], labels)
        earlier_label, earlier = decided.setdefault(key, (label, verdict))
        if label != earlier_label:
            raise InputError(f"the verdict {verdict.text!r} conflicts with {earlier.text!r} on line {earlier.line}")

    rows = read_table(file, _COLUMNS)
    list(file.checked(((line, row if isinstance(row, InputError) else (line, row)) for line, row in rows), decide))
    if not decided:
        raise InputError(f"{file}: the verdict column is empty; fill it in and save the file")
    return {key: label for key, (label, _) in decided.items()}


def _check_unedited(shown: str, label: str) -> None:
    """A correction typed over the label would be lost in silence."""
    if shown and keyword(label) != keyword(str(canonical_label(shown))):
        raise InputError(
            f"the relation was changed from {label!r} to {shown!r}. Only verdicts count: "
            "write each new label in the verdict column, and delete the relation column"
        )


def _unlisted_pairs(record: Record) -> list[Relation]:
    if not record["all_pairs"]:
        return []
    listed = {(relation["head"], relation["tail"]) for relation in record["relations"]}
    pairs = permutations(range(len(record["entities"])), 2)
    return [{"head": head, "tail": tail, "label": NO_RELATION} for head, tail in pairs if (head, tail) not in listed]


def _new_label(verdict: Verdict, current: str, labels: Set[str]) -> str:
    word = verdict.text.casefold()
    if word in _CONFIRMS:
        return current
    if word in _REJECTS:
        if current == NO_RELATION:
            # Keeping NA and marking it reviewed would do the opposite of what was meant.
            raise InputError(f"{verdict.text!r} on a row labelled NA; write the relation it states, or 'correct'")
        return NO_RELATION
    if word == "suggested":
        if not verdict.suggested:
            raise InputError("the verdict is 'suggested', but the row has no suggested label")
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
    raise InputError(f"unknown verdict {verdict.text!r}; write one of {choices}, or the name of a relation in the data")
