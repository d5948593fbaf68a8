"""DyGIE, as SciERC and ACE are shared: tokenised sentences, with inclusive offsets that count through the document."""

from collections.abc import Iterator
from itertools import accumulate, chain

from modeling_relnoise.data.layouts import RowLayout
from modeling_relnoise.data.text.annotated import Annotated, document_id, relation
from modeling_relnoise.models.fields import Remarks, Row, entity, list_of, token_span
from modeling_relnoise.models.mentions import Span
from modeling_relnoise.models.schema import InputError


def from_dygie(row: Row, remarks: Remarks) -> Annotated:
    sentences = [list_of({"sentences": each}, "sentences", str) for each in list_of(row, "sentences", list)]
    tokens = list(chain.from_iterable(sentences))
    text = " ".join(tokens)
    types: dict[Span, str | None] = {}

    def add(first: int, last: int, field: str, kind: str | None = None) -> int:
        span = token_span(tokens, text, first, last + 1, field)
        types[span] = types.get(span) or kind
        return list(types).index(span)

    for item in _items(row, "ner"):
        match item:
            case [int(first), int(last), str(kind), *_]:
                add(first, last, "ner", kind)
            case _:
                raise InputError("each item of 'ner' must be [first token, last token, type]")
    relations = []
    for item in _items(row, "relations"):
        match item:
            case [int(a), int(b), int(c), int(d), str(label), *_]:
                relations.append(relation(add(a, b, "relations"), add(c, d, "relations"), label))
            case _:
                raise InputError("each item of 'relations' must be two first and last tokens, and then a label")
    starts = list(accumulate((len(" ".join(each)) + 1 for each in sentences if each), initial=0))[:-1]
    entities = [entity(span, kind) for span, kind in types.items()]
    return Annotated(text, entities, relations, document_id(row), starts=starts)


def _items(row: Row, key: str) -> Iterator:
    return chain.from_iterable(list_of(row, key, list))


LAYOUTS = [RowLayout.of_documents({"sentences", key}, from_dygie) for key in ("ner", "doc_key")]
