"""People's verdicts, put on the records that they were given on. Each record keeps its given labels beside them."""

import logging
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from copy import deepcopy
from itertools import permutations
from typing import Any, NamedTuple, Unpack

import pyarrow as pa
from datasets import Dataset

from modeling_relnoise.auditing.noise_rate import noise_rate_report
from modeling_relnoise.auditing.rows import SWAP, UNSURE, row_id
from modeling_relnoise.auditing.sheets import COLUMNS, Verdict
from modeling_relnoise.data.files import AnyPath, InputFile, Reading
from modeling_relnoise.data.labels import label_counts
from modeling_relnoise.data.records import SCHEMA, VERDICTS, VERDICTS_TYPE, from_table, to_table
from modeling_relnoise.data.tables import read_table
from modeling_relnoise.models.names import keyword
from modeling_relnoise.models.schema import NO_RELATION, InputError, Record, Relation
from modeling_relnoise.supervision.templates import Templates, read_templates
from modeling_relnoise.training.schema_learning import LEAST_SYMMETRIC, SYMMETRIC_SHARE

logger = logging.getLogger(__name__)

# A relation in its record, with the label that it is known by.
_Row = tuple[Record, Relation, str]


class Reviewed(NamedTuple):
    """`added` has the rows that only verdicts give: pairs that the data lacks, and pairs the other way round."""

    parts: list[Dataset]
    added: Dataset | None


class _Decision(NamedTuple):
    label: str
    swapped: bool
    verdict: Verdict


def apply_reviews(
    parts: Sequence[Dataset], sheets: Sequence[AnyPath], templates: Templates | None = None, **reading: Unpack[Reading]
) -> Reviewed:
    """The records, with each relation that has a verdict relabelled and marked `reviewed`. A later sheet wins."""
    if not sheets:
        return Reviewed(list(parts), None)
    tables = list(map(to_table, parts))
    listed = [table.select(["text", "entities", "relations", "all_pairs"]).to_pylist() for table in tables]
    labels = {label or NO_RELATION for table in tables for label in label_counts(table)}
    ledger = _Ledger([record for records in listed for record in records], labels, templates)
    given = {_id(record, each, each["label"]): each["label"] for record in listed[0] for each in _stated(record)}
    for sheet in sheets:
        ledger.apply(InputFile(sheet, **reading))
    if report := noise_rate_report(given, ledger.wrong, ledger.corrected):
        logger.info("%s", report)
    added = [*ledger.added, *(turned for records in (*listed, ledger.added) for turned in _turned(records))]
    return Reviewed(
        [_dataset(table, records) for table, records in zip(tables, listed, strict=True)],
        _dataset(pa.Table.from_pylist(added, schema=SCHEMA), added) if added else None,
    )


class _Ledger:
    """The rows by id. Identical rows share one, and a row is also known by its label after an earlier verdict."""

    def __init__(self, records: list[Record], labels: set[str], templates: Templates | None) -> None:
        self.labels = {keyword(label): label for label in sorted({NO_RELATION, *labels}, reverse=True)}
        # An audit may have respelled the label.
        self.spellings = {label: [each for each in labels if keyword(each) == keyword(label)] for label in labels}
        self.rows: dict[str, list[_Row]] = {}
        self.added: list[Record] = []
        self.wrong: dict[str, bool | None] = {}
        # The ids that rows had before the data took up their verdicts.
        self.corrected: set[str] = set()
        for record in records:
            for relation in [*record["relations"], *_unlisted_pairs(record)]:
                self._index(record, relation)
        declared = {keyword(name) for name, each in read_templates(templates).items() if each.get("symmetric")}
        self.symmetric = declared | self._labelled_both_ways(records)

    def apply(self, file: InputFile) -> None:
        decided: dict[str, _Decision] = {}
        unsure, unmatched, added = [], [], len(self.added)

        def decide(verdict: Verdict) -> None:
            if verdict.id in self.rows:
                verdict.check_unedited(self.rows[verdict.id][0][2])
            if verdict.word == UNSURE:
                unsure.append(verdict)
                self.wrong.setdefault(verdict.id, None)
            elif verdict.text and (shown := self._shown(verdict)) is None:
                unmatched.append(verdict)
            elif verdict.text:
                decision = _Decision(verdict.label(str(shown), self.labels), verdict.word == SWAP, verdict)
                earlier = decided.setdefault(verdict.id, decision)
                if decision[:2] != earlier[:2]:
                    other = f"{earlier.verdict.text!r} on line {earlier.verdict.line}"
                    raise InputError(f"the verdict {verdict.text!r} conflicts with {other}")

        rows = ((line, row if isinstance(row, InputError) else (line, row)) for line, row in read_table(file, COLUMNS))
        list(file.checked(rows, lambda placed: decide(Verdict.of(*placed))))
        if unmatched and not decided:
            raise InputError(f"{file}: no verdict is on a row of this data, such as that on line {unmatched[0].line}")
        if not decided and not unsure:
            raise InputError(f"{file}: the verdict column is empty; fill it in and save the file")
        for decision in decided.values():
            found = list(self.rows.get(decision.verdict.id) or self._rehoused(decision))
            self._settle(found, decision.label, decision.swapped)
            if not decision.swapped:
                self._mirror(found[0], decision.label, decided)
        logger.info("Applied %d verdicts from %s", len(decided), file)
        if len(self.added) > added:
            logger.info("%d of them are on rows that the data lacks, which are added.", len(self.added) - added)
        if unmatched:
            message = "%s: %d verdicts match no row and are not used (first: line %s); they stay in the sheet"
            logger.warning(message, file, len(unmatched), unmatched[0].line)

    def _shown(self, verdict: Verdict) -> str | None:
        """The label that the verdict was given on; None if there is no row for it, and none can be made."""
        if verdict.id in self.rows:
            return self.rows[verdict.id][0][2]
        return self.labels.get(keyword(verdict.relation)) if verdict.record else None

    def _labelled_both_ways(self, records: list[Record]) -> set[str]:
        stated = [(record, each) for record in records for each in _stated(record)]
        counts = Counter(keyword(each["label"]) for _, each in stated)
        mutual = Counter(
            keyword(each["label"]) for record, each in stated if _id(record, _reverse(each), each["label"]) in self.rows
        )
        return {name for name in mutual if mutual[name] >= max(SYMMETRIC_SHARE * counts[name], LEAST_SYMMETRIC)}

    def _mirror(self, row: _Row, label: str, decided: Container[str]) -> None:
        """A symmetric label is one claim, so its verdict holds the other way round too, unless that has its own."""
        record, relation, shown = row
        reverse = _id(record, _reverse(relation), shown)
        if keyword(shown) in self.symmetric and reverse not in decided:
            self._settle(list(self.rows.get(reverse, ())), label if keyword(label) in self.symmetric else NO_RELATION)

    def _settle(self, rows: list[_Row], label: str, swapped: bool = False) -> None:
        for record, relation, shown in rows:
            places = [place for place, each in enumerate(record["relations"]) if each is relation]
            if not places:
                record["relations"].append(relation)
            notes = _notes(record)
            place = places[0] if places else len(record["relations"]) - 1
            given = notes.get(place, {}).get("given") or relation["label"] or NO_RELATION
            notes[place] = {"place": place, "given": given, "swapped": shown if swapped else None}
            relation.update({"label": label, "reviewed": True})
            self.wrong[_id(record, relation, given)] = keyword(label) != keyword(given)
            self._index(record, relation)

    def _rehoused(self, decision: _Decision) -> list[_Row]:
        """The same mentions under the label that they have now, if the verdict bears on it; or else a new row."""
        record = deepcopy(decision.verdict.record)
        assert record is not None
        (relation,) = record["relations"]
        shown = relation["label"] = self.labels[keyword(decision.verdict.relation)]
        for label in (decision.label, NO_RELATION):
            if found := self.rows.get(_id(record, relation, label)):
                if shown != label == decision.label:
                    self.corrected.add(decision.verdict.id)
                return [(each, pair, shown) for each, pair, _ in found]
        self.added.append(record)
        self._index(record, relation)
        return [(record, relation, shown)]

    def _index(self, record: Record, relation: Relation) -> None:
        label = relation["label"] or NO_RELATION
        for spelling in self.spellings.get(label, [label]):
            rows = self.rows.setdefault(_id(record, relation, spelling), [])
            if not relation.get("reviewed") or not any(each is relation for _, each, _ in rows):
                rows.append((record, relation, label))


def _id(record: Record, relation: Relation, label: str) -> str:
    head, tail = record["entities"][relation["head"]], record["entities"][relation["tail"]]
    return row_id(record["text"], (head["start"], head["end"]), (tail["start"], tail["end"]), label)


def _reverse(relation: Relation) -> Relation:
    return {"head": relation["tail"], "tail": relation["head"]}


def _notes(record: Any) -> dict[int, dict[str, Any]]:
    """What goes in the record's `VERDICTS` column, by the relation's place."""
    return record.setdefault(VERDICTS, {})


def _stated(record: Record) -> list[Any]:
    return [each for each in record["relations"] if each["label"] not in (None, NO_RELATION)]


def _unlisted_pairs(record: Record) -> list[Relation]:
    if not record["all_pairs"]:
        return []
    listed = {(relation["head"], relation["tail"]) for relation in record["relations"]}
    pairs = permutations(range(len(record["entities"])), 2)
    return [{"head": head, "tail": tail, "label": NO_RELATION} for head, tail in pairs if (head, tail) not in listed]


def _turned(records: Sequence[Any]) -> Iterator[Record]:
    """A row the other way round for each swapped one."""
    for record in records:
        for place, note in record.get(VERDICTS, {}).items():
            if note["swapped"]:
                old = record["relations"][place]
                relation = Relation(head=old["tail"], tail=old["head"], label=note["swapped"], reviewed=True)
                yield Record(text=record["text"], entities=record["entities"], relations=[relation], all_pairs=False)


def _dataset(table: pa.Table, records: Sequence[Any]) -> Dataset:
    relations = pa.array([record["relations"] for record in records], SCHEMA.field("relations").type)
    table = table.set_column(table.schema.get_field_index("relations"), SCHEMA.field("relations"), relations)
    notes = pa.array([list(record.get(VERDICTS, {}).values()) or None for record in records], VERDICTS_TYPE)
    return from_table(table.append_column(VERDICTS, notes))
