"""Label Studio's JSON export: tasks, each with its `data` and a list of results from people or from a model."""

from modeling_relnoise.data.layouts import RowLayout
from modeling_relnoise.data.text.annotated import Annotated, document_id, relation
from modeling_relnoise.models.fields import Remarks, Row, character_span, entity, list_of, optional, required, sentence
from modeling_relnoise.models.schema import Entity, InputError, Relation

UNNAMED = "related"
NAMELESS = f"have a relation with no label; it was named {UNNAMED!r}"
PREDICTED = "have no annotation, so a model's prediction was read"
SEVERAL = "have several annotations; the ground truth was read, or else the last"


def from_label_studio(row: Row, remarks: Remarks) -> Annotated:
    data, results = required(row, "data", dict), _results(row, remarks)
    regions = [each for each in results or () if isinstance(each.get("value"), dict) and "start" in each["value"]]
    text = sentence(data, _text_key(data, regions))
    entities: dict[str, Entity] = {}
    for region in regions:
        value = region["value"]
        start, end = required(value, "start", int, "value."), required(value, "end", int, "value.")
        span = character_span(text, start, end, "value", optional(value, "text", str, "value."))
        found = entity(span, next(iter(list_of(value, "labels", str)), None))
        # A region has a further result for each of its other controls.
        if found["type"] or str(region.get("id")) not in entities:
            entities[str(region.get("id", len(entities)))] = found
    links = (each for each in results or () if each.get("type") == "relation")
    relations = [each for link in links for each in _relations(link, list(entities), remarks)]
    return Annotated(text, list(entities.values()), relations, document_id(row), accepted=results is not None)


def _results(row: Row, remarks: Remarks) -> list[dict] | None:
    annotations = list_of(row, "annotations", dict)
    finished = [each for each in annotations if not each.get("was_cancelled")]
    if len(finished) > 1:
        remarks.add(SEVERAL)
    if not annotations and (finished := list_of(row, "predictions", dict)):
        remarks.add(PREDICTED)
    chosen = [each for each in finished if each.get("ground_truth")] or finished
    return list_of(chosen[-1], "result", dict) if chosen else None


def _text_key(data: Row, regions: list[dict]) -> str:
    texts = [key for key, value in data.items() if isinstance(value, str)]
    named = [key for key in (*(region.get("to_name") for region in regions), "text") if key in texts]
    if not named and len(texts) != 1:
        raise InputError(
            f"cannot tell which of {', '.join(map(repr, data))[:200]} in 'data' is the text; name it 'text'"
        )
    return str((named or texts)[0])


def _relations(link: Row, regions: list[str], remarks: Remarks) -> list[Relation]:
    ends = str(link.get("from_id")), str(link.get("to_id"))
    if not set(ends) <= set(regions):
        raise InputError(f"a relation pairs the regions {ends[0]} and {ends[1]}, but one is no span of the text")
    one, other = map(regions.index, ends)
    pairs = {"left": [(other, one)], "bi": [(one, other), (other, one)]}.get(str(link.get("direction")), [(one, other)])
    labels = list_of(link, "labels", str)
    if not labels:
        remarks.add(NAMELESS)
    return [relation(head, tail, label) for head, tail in pairs for label in labels or [UNNAMED]]


LAYOUTS = [RowLayout.of_documents({"data", key}, from_label_studio) for key in ("annotations", "predictions")]
