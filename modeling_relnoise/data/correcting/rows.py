"""Changing labels in one row, whatever its layout."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from modeling_relnoise.data.formats import table
from modeling_relnoise.models.names import canonical_label, keyword, same_name
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record

Row = dict[str, Any]
# The key of a whole sentence's relations, and in each of them those of the head, the label and the tail.
_LISTS: dict[str, tuple] = {
    "relationMentions": ("em1Text", "label", "em2Text"),
    "triple_list": (0, 1, 2),
    "spo_list": ("subject", "predicate", "object"),
}
_PARTNERS = [("h", "t"), *((f"subj_{part}", f"obj_{part}") for part in ("start", "end", "type"))]


class Change(NamedTuple):
    """Of the label on two of a record's entities. If `swapped`, the label stays and they change places."""

    head: int
    tail: int
    old: str
    new: str
    swapped: bool = False


def label_key(row: Mapping[str, Any]) -> str | None:
    """Where a row of one pair has its label."""
    positions = {column.name: position for column, position in table.columns_of(tuple(row)).items()}
    return list(row)[positions["relation"]] if "relation" in positions else None


def corrected_row(row: Row, record: Record, changes: list[Change], spell: Callable[[str], Any]) -> Row:
    """`record` is what the row was read as. `spell` gives a label as the file writes it."""
    for key in (*_LISTS, "relations"):
        if row.get(key) is not None or (key in row and record["all_pairs"] and label_key(row) is None):
            return row | {key: _corrected_list(key, row, record, changes)}
    (change,) = changes
    if change.swapped:
        return _swapped(row)
    if (label := label_key(row)) is None:
        raise InputError("this layout cannot be written back; give the verdicts to `train` with --reviews")
    return row | {label: spell(change.new)}


def _swapped(row: Row) -> Row:
    partners = [pair for pair in _PARTNERS if pair[0] in row or pair[1] in row]
    keys = {column.name: list(row)[position] for column, position in table.columns_of(tuple(row)).items()}
    if not partners and "head" not in keys:
        tagged = keys.get("sentence", "tagged")
        return row | {tagged: row[tagged].replace("e1>", "e\0>").replace("e2>", "e1>").replace("e\0>", "e2>")}
    for detail in () if partners else ("", "_start", "_end", "_type", "_id"):
        found = keys.get(f"head{detail}"), keys.get(f"tail{detail}")
        if any(found) and not all(found):
            raise InputError(
                f"head and tail cannot be swapped, as only one of them has a column like {found[0] or found[1]!r}"
            )
        if all(found):
            partners.append((str(found[0]), str(found[1])))
    return row | {one: row.get(other) for pair in partners for one, other in (pair, pair[::-1])}


def _corrected_list(key: str, row: Row, record: Record, changes: list[Change]) -> list:
    """An entry that is changed keeps its other fields. In a list by name, a change holds for every mention."""
    head_key, label_at, tail_key = _LISTS.get(key) or ("head", "type" if "tokens" in row else "label", "tail")
    names = [record["text"][entity["start"] : entity["end"]] for entity in record["entities"]]
    entries = [each.copy() for each in row[key] or []]

    def is_at(end: Any, place: int) -> bool:
        end = end.get("@value", "") if isinstance(end, dict) else end
        return same_name(end, names[place]) if key in _LISTS else int(end) == place

    def fits(entry: Any, change: Change) -> bool:
        label = canonical_label(entry[label_at]) or NO_RELATION
        same_ends = is_at(entry[head_key], change.head) and is_at(entry[tail_key], change.tail)
        return same_ends and keyword(label) == keyword(change.old)

    for change, found in [(change, [each for each in entries if fits(each, change)]) for change in changes]:
        if not found and change.old != NO_RELATION:
            raise InputError(f"cannot find its label {change.old!r} under {key!r}")
        if not found:
            ends = (names[change.head], names[change.tail]) if key in _LISTS else (change.head, change.tail)
            fresh = {head_key: ends[0], label_at: change.new, tail_key: ends[1]}
            entries.append(list(fresh.values()) if key == "triple_list" else fresh)
        for entry in found:
            if change.swapped:
                _turn(entry, head_key, tail_key)
            elif change.new == NO_RELATION and record["all_pairs"]:
                entries = [each for each in entries if each is not entry]
            else:
                entry[label_at] = change.new
    return entries


def _turn(entry: Any, head_key: Any, tail_key: Any) -> None:
    if isinstance(entry[tail_key], dict):
        raise InputError("head and tail cannot be swapped, as the tail has several parts")
    entry[head_key], entry[tail_key] = entry[tail_key], entry[head_key]
    if "subject_type" in entry or "object_type" in entry:
        entry["subject_type"], entry["object_type"] = entry.get("object_type"), entry.get("subject_type")
