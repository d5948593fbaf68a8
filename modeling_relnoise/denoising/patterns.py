"""ARNOR's patterns: what stands between two entities."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from modeling_relnoise.data.corpus import Corpus, Mention
from modeling_relnoise.data.words import TOKEN
from modeling_relnoise.models.columns import Categorical
from modeling_relnoise.models.schema import InputError

_TOKEN = re.compile(TOKEN)


PatternExtractor = Callable[[str, Mention, Mention], str]


def words_between(text: str, head: Mention, tail: Mention) -> str:
    """Such as `<head:PERSON> was born in <tail:LOCATION>`, or `<tail> 's <head>` for entities without types."""
    (first, opening), (last, closing) = sorted([(head, "head"), (tail, "tail")], key=lambda end: end[0].start)
    words = _TOKEN.findall(text[first.end : last.start].lower())
    return " ".join([_slot(opening, first.type), *words, _slot(closing, last.type)])


def patterns_of(corpus: Corpus, examples: np.ndarray, extractor: PatternExtractor) -> Categorical:
    return Categorical.of(extractor(*corpus.mentioned(example)) for example in examples.tolist())


def read_patterns(path: str | Path) -> dict[str, list[str]]:
    """A JSON object from each relation to its list of patterns."""
    try:
        patterns = json.loads(Path(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: not JSON: {error}") from None
    if not isinstance(patterns, dict) or not all(
        isinstance(listed, list) and all(isinstance(each, str) for each in listed) for listed in patterns.values()
    ):
        raise InputError(f"{path}: expected an object from each relation to a list of patterns")
    return patterns


def loosely(pattern: str) -> str:
    """A key that ignores letter case and spaces, for patterns that people type."""
    return "".join(pattern.casefold().split())


def _slot(role: str, entity_type: str | None) -> str:
    return f"<{role}:{entity_type}>" if entity_type else f"<{role}>"
