"""Formats with one sentence a row and any number of relations: CoType, CasRel, DuIE and SpERT."""

from itertools import product

from modeling_relnoise.data.layouts import RowLayout
from modeling_relnoise.models.fields import (
    Remarks,
    Row,
    entity,
    list_of,
    optional,
    required,
    sentence,
    token_span,
)
from modeling_relnoise.models.mentions import Span, find_mentions
from modeling_relnoise.models.names import canonical_label
from modeling_relnoise.models.rows import entity_bounds, relation_ends
from modeling_relnoise.models.schema import NO_RELATION, Entity, InputError, Record, Relation

REPEATED = "mention a related name more than once; the relation was given to every pair of mentions"
UNLOCATED = "list an unrelated entity that is not in the text; it was left out"
REFLEXIVE = "relate a mention to itself; that relation was left out"

Triple = tuple[str, str, str]


def from_cotype(row: Row, remarks: Remarks) -> Record:
    types: dict[str, str | None] = {}
    for mention in list_of(row, "entityMentions", dict):
        name = required(mention, "text", str, "entityMentions.").strip()
        types.setdefault(name, optional(mention, "label", str, "entityMentions."))
    triples = []
    for mention in list_of(row, "relationMentions", dict):
        head, label, tail = (
            required(mention, key, str, "relationMentions.") for key in ("em1Text", "label", "em2Text")
        )
        triples.append((head.strip(), label, tail.strip()))
    return _from_names(sentence(row, "sentText"), types, triples, "relationMentions", remarks)


def from_casrel(row: Row, remarks: Remarks) -> Record:
    triples = []
    for triple in optional(row, "triple_list", list) or []:
        match triple:
            case [str(head), str(label), str(tail)]:
                triples.append((head.strip(), label, tail.strip()))
            case _:
                raise InputError("each item of 'triple_list' must be three texts, [head, relation, tail]")
    return _from_names(sentence(row, "text"), {}, triples, "triple_list", remarks)


def from_duie(row: Row, remarks: Remarks) -> Record:
    types: dict[str, str | None] = {}
    triples = []
    for fact in list_of(row, "spo_list", dict):
        head, label = (required(fact, key, str, "spo_list.").strip() for key in ("subject", "predicate"))
        types[head] = optional(fact, "subject_type", str, "spo_list.")
        # DuIE 2.0 gives an object in parts: its "@value", and qualifiers, each of which becomes a relation of its own.
        parts, kinds = (_in_parts(fact.get(key)) for key in ("object", "object_type"))
        for part in parts or ["@value"]:
            tail = required(parts, part, str, "spo_list.object.").strip()
            types[tail] = optional(kinds, part, str, "spo_list.object_type.")
            triples.append((head, label if part == "@value" else f"{label}_{part}", tail))
    return _from_names(sentence(row, "text"), types, triples, "spo_list", remarks)


def _in_parts(value: object) -> Row:
    parts = value if isinstance(value, dict) else {"@value": value}
    return {name: part for name, part in parts.items() if part is not None}


def _from_names(text: str, types: dict[str, str | None], triples: list[Triple], field: str, remarks: Remarks) -> Record:
    mentions = find_mentions(text, [*types, *(name for head, _, tail in triples for name in (head, tail))])
    kinds: dict[Span, str | None] = {}
    for name, spans in mentions.items():
        if not spans:
            remarks.add(UNLOCATED)
        for span in spans:
            kinds[span] = kinds.get(span) or types.get(name)
    index = {span: position for position, span in enumerate(sorted(kinds))}

    relations: list[Relation] = []
    for head, label, tail in triples:
        if canonical_label(label) == NO_RELATION:
            continue
        for name in (head, tail):
            if not mentions[name]:
                raise InputError(f"'{field}' names {name!r}, which is not in the text as a whole word")
        pairs = [(index[one], index[other]) for one, other in product(mentions[head], mentions[tail]) if one != other]
        if len(pairs) != 1:
            remarks.add(REPEATED if pairs else REFLEXIVE)
        relations += [{"head": one, "tail": other, "label": canonical_label(label)} for one, other in pairs]
    return _sentence_record(text, [entity(span, kinds[span]) for span in index], relations)


def from_spert(row: Row, remarks: Remarks) -> Record:
    tokens = list_of(row, "tokens", str)
    text = sentence({"tokens": " ".join(tokens)}, "tokens")
    entities = []
    for position, fields in enumerate(list_of(row, "entities", dict)):
        field = f"entities[{position}]"
        span = token_span(tokens, text, *entity_bounds(fields, field), field)
        entities.append(entity(span, optional(fields, "type", str, field + ".")))
    relations: list[Relation] = []
    for fields in list_of(row, "relations", dict):
        head, tail = relation_ends(fields, len(entities))
        label = canonical_label(required(fields, "type", str, "relations."))
        if head == tail:
            remarks.add(REFLEXIVE)
        elif label != NO_RELATION:
            relations.append({"head": head, "tail": tail, "label": label})
    return _sentence_record(text, entities, relations)


def _sentence_record(text: str, entities: list[Entity], relations: list[Relation]) -> Record:
    distinct = {tuple(relation.values()): relation for relation in relations}
    return {"text": text, "entities": entities, "relations": list(distinct.values()), "all_pairs": True}


LAYOUTS = [
    RowLayout.having({"sentText", "relationMentions"}, from_cotype),
    RowLayout.having({"triple_list"}, from_casrel),
    RowLayout.having({"spo_list"}, from_duie),
    RowLayout(lambda keys: "tokens" in keys and "all_pairs" not in keys, lambda _: from_spert, rank=2),
]
