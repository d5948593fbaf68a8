"""The one shape that every format is read into and every model reads."""

from typing import TypedDict

NO_RELATION = "NA"


class InputError(ValueError):
    """A fault in what the user gave. Commands show its message as one line, without a traceback.

    Example:
        >>> as_records([{"sentence": "Ada left York.", "head": "Bo", "tail": "York"}])
        Traceback (most recent call last):
        modeling_relnoise.models.schema.InputError: data, row 1: 'head' 'Bo' is not in the sentence as a whole word
    """


# Each shape has a base for its required keys, because shipped code also runs where `NotRequired` does not exist.
class _Span(TypedDict):
    start: int
    end: int


class Entity(_Span, total=False):
    """An end-exclusive span of characters."""

    type: str | None
    id: str | None


class _Pair(TypedDict):
    head: int
    tail: int


class Relation(_Pair, total=False):
    """One label on an ordered pair of the record's entities, given by index. `None` is an unlabelled pair."""

    label: str | None
    reviewed: bool | None


class _Sentence(TypedDict):
    text: str
    entities: list[Entity]
    relations: list[Relation]
    all_pairs: bool


class Record(_Sentence, total=False):
    """A sentence. With `all_pairs`, every ordered pair of entities that `relations` omits has no relation."""

    source: str | None
    offset: int | None


class Wording(TypedDict, total=False):
    """What is known of a relation. Of several `templates` the best counts; without types, any type will do."""

    templates: list[str]
    head_types: list[str]
    tail_types: list[str]
    symmetric: bool
