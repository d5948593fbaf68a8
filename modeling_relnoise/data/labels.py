"""What a data set's labels say as a whole: which one means no relation, and which rows have none."""

import logging
from collections import Counter
from collections.abc import Collection, Mapping

import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from modeling_relnoise.data.records import from_table, to_table
from modeling_relnoise.models.names import keyword, negative_labels
from modeling_relnoise.models.schema import NO_RELATION, InputError

logger = logging.getLogger(__name__)

# A label with more than this share of the rows may well be the one for no relation.
DOMINANT_SHARE = 0.6


def label_counts(table: pa.Table) -> Counter[str | None]:
    labels = pc.struct_field(pc.list_flatten(table["relations"]), "label")
    return Counter({each["values"]: each["counts"] for each in labels.value_counts().to_pylist()})


def settle_labels(table: pa.Table, name: str, negative_label: str | None) -> pa.Table:
    """Respells the label for no relation as `NA`. Blanks are that too, unless it is spelled out beside them."""
    counts = label_counts(table)
    written = {label for label in counts if label is not None}
    respelled: dict[str, str | None] = dict.fromkeys(negative_labels(written, negative_label), NO_RELATION)
    if "" in written:
        meaning = "are read as no relation" if "" in respelled else "are unlabelled, since no relation is spelled out"
        logger.warning("%s: %s of %s labels are blank, and %s", name, f"{counts['']:,}", f"{counts.total():,}", meaning)
        respelled.setdefault("", None)
    respelled.pop(NO_RELATION, None)
    if not respelled:
        return table
    return pa.Table.from_batches([_respelled(batch, respelled) for batch in table.to_batches()])


def labelled_records(records: Dataset) -> Dataset:
    """Without the records in which no pair has a label, as in the undone half of a sheet."""
    table = to_table(records)
    if None not in label_counts(table):
        return records
    relations = table["relations"].combine_chunks()
    with_label = relations.value_parent_indices().filter(relations.flatten().field("label").is_valid())
    kept = pc.or_(pc.is_in(pa.arange(0, len(table)), with_label), table["all_pairs"])
    labelled = table.filter(kept)
    if not len(labelled):
        raise InputError("the rows have no relation label; a label goes in a column or field named 'relation'")
    logger.warning(
        "Leaving out %s of %s rows, which have no label", f"{len(table) - len(labelled):,}", f"{len(table):,}"
    )
    return from_table(labelled)


def has_negatives(records: Dataset) -> bool:
    """Whether any pair is said to have no relation, if only by being left out of a whole sentence's relations.

    A few labels that were found wrong do not show what unrelated pairs are like, and so do not count.
    """
    table = to_table(records)
    relations = pc.list_flatten(table["relations"])
    labels = pc.struct_field(relations, "label").filter(
        pc.invert(pc.struct_field(relations, "reviewed").fill_null(False))
    )
    return bool(pc.any(pc.equal(labels, NO_RELATION)).as_py() or pc.any(table["all_pairs"]).as_py())


def check_negative_label(records: Dataset, known: Collection[str] = ()) -> None:
    """Taken for a relation, the label for no relation would make any model look good."""
    counts = label_counts(to_table(records))
    counts.pop(None, None)
    if len(counts) < 2 or has_negatives(records):
        return
    ((label, count),) = counts.most_common(1)
    if count > DOMINANT_SHARE * counts.total() and label not in known:
        raise InputError(
            f"{count / counts.total():.0%} of the labels are {label!r}, and none means no relation. If that one does, "
            f"add --negative_label {label!r}; if every label is a relation, add --negative_label NA"
        )


def _respelled(batch: pa.RecordBatch, respelled: Mapping[str, str | None]) -> pa.RecordBatch:
    relations = batch["relations"].flatten()
    fields = {field.name: relations.field(field.name) for field in relations.type}
    encoded = fields["label"].dictionary_encode()
    spellings = [respelled.get(label, label) for label in encoded.dictionary.to_pylist()]
    fields["label"] = pa.array(spellings, pa.string()).take(encoded.indices)
    offsets = pc.subtract(batch["relations"].offsets, batch["relations"].offsets[0])
    column = pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(list(fields.values()), list(fields)))
    return batch.set_column(batch.schema.get_field_index("relations"), "relations", column)


def with_sole_relation_of(train: Dataset, validation: Dataset) -> Dataset:
    table = to_table(validation)
    theirs, ours = (list(filter(None, label_counts(each))) for each in (table, to_table(train)))
    if not (renamed := sole_relation_renamed(theirs, ours)):
        return validation
    return from_table(pa.Table.from_batches([_respelled(batch, renamed) for batch in table.to_batches()]))


def sole_relation_renamed(labels: Collection[str], relations: Collection[str]) -> dict[str, str]:
    """Data of one relation often names it by a code, such as CID. If the model has one too, they are the same."""
    ours, theirs = (set(each) - {NO_RELATION} for each in (relations, labels))
    if len(ours) != 1 or len(theirs) != 1 or set(map(keyword, ours)) == set(map(keyword, theirs)):
        return {}
    logger.warning("Taking the data's one relation, %s, for the model's one, %s.", *theirs, *ours)
    return dict(zip(theirs, ours, strict=True))
