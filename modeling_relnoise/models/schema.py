"""The one shape that every format is read into and every model reads."""

from typing import NotRequired, TypedDict

NO_RELATION = "NA"


class InputError(ValueError):
    """A fault in what the user gave. Commands show its message as one line, without a traceback."""


def keyword(name: str) -> str:
    """The same for each way of typing a relation or a type, such as "Born in." and "born_in"."""
    return " ".join(name.replace("_", " ").casefold().split()).removesuffix(".")


class Entity(TypedDict):
    """An end-exclusive span of characters. Without an `id`, equal names in any letter case are one entity."""

    start: int
    end: int
    type: NotRequired[str | None]
    id: NotRequired[str | None]


class Relation(TypedDict):
    """One label on an ordered pair of the record's entities, given by index. `None` is an unlabelled pair."""

    head: int
    tail: int
    label: NotRequired[str | None]
    reviewed: NotRequired[bool | None]


class Record(TypedDict):
    """A sentence. With `all_pairs`, every ordered pair of entities that `relations` omits has no relation."""

    text: str
    entities: list[Entity]
    relations: list[Relation]
    all_pairs: bool
    source: NotRequired[str | None]
    offset: NotRequired[int | None]
