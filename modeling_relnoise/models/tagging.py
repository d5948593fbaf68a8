"""Entities from the output of a token-classification model, whatever its tokenizer."""

from collections.abc import Iterable

from .fields import Row
from .names import cuts_word
from .schema import Entity

# Keys of the token-classification pipeline's items: with aggregation, and without.
TAGGER_KEYS = ("entity_group", "entity")


def entities_from_tags(text: str, items: Iterable[Row]) -> list[Entity]:
    """Whole words, each tagged as its first piece is. Items come in order, with `start`, `end` and a tag or a group."""
    entities: list[Entity] = []
    read = 0
    for item in items:
        start, end = _whole_words(text, int(item["start"]), int(item["end"]))
        last = entities[-1] if entities else None
        if end <= max(start, read):
            continue
        read = end
        if last and start < last["end"]:
            last["end"] = end
            continue
        prefix, kind = _split_tag(item)
        if prefix in "IEL" and last and last["type"] == kind and not text[last["end"] : start].strip():
            last["end"] = end
        elif kind != "O":
            entities.append({"start": start, "end": end, "type": kind})
    return entities


def _split_tag(item: Row) -> tuple[str, str]:
    if "entity_group" in item:
        return "B", item["entity_group"]
    tag = item["entity"]
    return (tag[0], tag[2:]) if tag[1:2] == "-" else ("I", tag)


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    # BPE and SentencePiece count the space before a word as part of it.
    start = end - len(text[start:end].lstrip())
    if start == end:
        return start, end
    while cuts_word(text, start):
        start -= 1
    while cuts_word(text, end):
        end += 1
    return start, end
