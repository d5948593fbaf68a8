"""doccano's JSON Lines: a text with `entities` and `relations`, or with only a `label` list of spans."""

from modeling_relnoise.data.layouts import RowLayout
from modeling_relnoise.data.text.annotated import Annotated, document_id, relation
from modeling_relnoise.models.fields import Remarks, Row, character_span, entity, list_of, optional, required, sentence
from modeling_relnoise.models.schema import InputError


def from_doccano(row: Row, remarks: Remarks) -> Annotated:
    text, entities, places = sentence(row, "text"), [], {}
    for place, fields in enumerate(list_of(row, "entities", dict)):
        field = f"entities[{place}]"
        start, end = (required(fields, key, int, f"{field}.") for key in ("start_offset", "end_offset"))
        entities.append(entity(character_span(text, start, end, field), optional(fields, "label", str, f"{field}.")))
        places[str(fields.get("id", place))] = place
    relations = []
    for fields in list_of(row, "relations", dict):
        head, tail = str(fields.get("from_id")), str(fields.get("to_id"))
        if not {head, tail} <= places.keys():
            raise InputError(f"'relations' pairs the ids {head} and {tail}, but 'entities' lacks one")
        relations.append(relation(places[head], places[tail], required(fields, "type", str, "relations.")))
    return Annotated(text, entities, relations, document_id(row))


def from_spans(row: Row, remarks: Remarks) -> Annotated:
    spans = list_of(row, "label", list)
    if any(len(span) != 3 for span in spans):
        raise InputError("each item of 'label' must be [start, end, type]")
    entities = [dict(zip(("start_offset", "end_offset", "label"), span, strict=True)) for span in spans]
    return from_doccano({**row, "entities": entities}, remarks)


def _has_offsets(row: Row) -> bool:
    listed = row["entities"]
    return isinstance(listed, list) and any(isinstance(each, dict) and "start_offset" in each for each in listed)


def _has_spans(row: Row) -> bool:
    listed = row["label"]
    return isinstance(listed, list) and any(isinstance(each, list) and len(each) == 3 for each in listed)


LAYOUTS = [
    RowLayout.of_documents({"text", "entities"}, from_doccano, _has_offsets),
    RowLayout.of_documents({"text", "label"}, from_spans, _has_spans),
]
