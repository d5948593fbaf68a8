"""DocRED: tokenised sentences, each entity's mentions, and facts about the entities. The Hub lists facts by column."""

from itertools import accumulate

from modeling_relnoise.data.layouts import RowLayout
from modeling_relnoise.data.text.annotated import Annotated, document_id, relation
from modeling_relnoise.models.fields import Remarks, Row, entity, list_of, optional, required, token_span
from modeling_relnoise.models.schema import Entity, InputError


def from_docred(row: Row, remarks: Remarks) -> Annotated:
    sentences = [list_of({"sents": each}, "sents", str) for each in list_of(row, "sents", list)]
    texts = [" ".join(tokens) for tokens in sentences]
    starts = list(accumulate((len(text) + 1 for text in texts), initial=0))[:-1]
    title = optional(row, "title", str) or document_id(row)
    entities: list[Entity] = []
    places = {}
    for number, mentions in enumerate(list_of(row, "vertexSet", list)):
        field = f"vertexSet[{number}]"
        for mention in list_of({field: mentions}, field, dict):
            at, position = required(mention, "sent_id", int, f"{field}."), list_of(mention, "pos", int)
            if not 0 <= at < len(texts) or len(position) != 2:
                raise InputError(f"'{field}' needs a 'sent_id' below {len(texts)}, and a 'pos' of [start, end]")
            start, end = token_span(sentences[at], texts[at], position[0], position[1], f"{field}.pos")
            places[number] = len(entities)
            kind = optional(mention, "type", str, f"{field}.")
            entities.append(entity((starts[at] + start, starts[at] + end), kind, f"{title or texts[0]}#{number}"))
    relations = []
    for fact in _facts(row):
        head, tail = required(fact, "h", int, "labels."), required(fact, "t", int, "labels.")
        if not {head, tail} <= places.keys():
            raise InputError(f"'labels' pairs entities {head} and {tail}, but 'vertexSet' lacks one")
        relations.append(relation(places[head], places[tail], required(fact, "r", str, "labels.")))
    return Annotated(" ".join(texts), entities, relations, title, by_id=True, starts=starts)


def _facts(row: Row) -> list[dict]:
    columns = row.get("labels")
    if not isinstance(columns, dict):
        return list_of(row, "labels", dict)
    heads, tails = list_of(columns, "head", int), list_of(columns, "tail", int)
    names = list_of(columns, "relation_text", str) or list_of(columns, "relation_id", str)
    if not len(heads) == len(tails) == len(names):
        raise InputError("the lists under 'labels' differ in length")
    return [{"h": head, "t": tail, "r": name} for head, tail, name in zip(heads, tails, names, strict=True)]


LAYOUTS = [RowLayout.of_documents({"vertexSet", "sents"}, from_docred)]
