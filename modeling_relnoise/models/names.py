"""When two spellings are the same: of an entity's name, of a label and of a type. Nothing else decides this."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache, lru_cache

from .schema import NO_RELATION

_NEGATIVE_LABELS = {
    *("na", "n/a", "nan", "nil", "null", "none", "other", "false", "unrelated", "cpr:false", "ddi-false"),
    *(f"no{gap}{word}" for gap in (" ", "-", "") for word in ("rel", "relation", "relationship", "link")),
    *(f"{word}{gap}related" for gap in (" ", "-", "") for word in ("not", "non")),
    *("无", "无关系", "其他"),
}
# Among many labels these may name a real class, such as the class numbered 0.
_NEGATIVE_OF_TWO = {"0", "-1", "no", "n", "neg", "negative"}
_SYNONYMOUS_TYPES = [
    ("person", "per", "pers", "people", "peop"),
    ("location", "loc", "gpe", "place"),
    ("organization", "organisation", "org", "company"),
    ("miscellaneous", "misc", "other"),
    ("chemical", "chem", "drug"),
    ("gene", "protein", "gene or gene product", "ggp"),
]
_TYPE_GROUPS = {name: group[0] for group in _SYNONYMOUS_TYPES for name in group}
# In these scripts no space marks the end of a name (Korean attaches its particles), so any position is a boundary.
_UNSPACED_SCRIPT = re.compile(r"\b(?:CJK|IDEOGRAPHIC|HIRAGANA|KATAKANA|HANGUL|THAI|LAO|KHMER|MYANMAR)\b")


@lru_cache(maxsize=4096)
def keyword(name: str) -> str:
    """The same for each way of typing a relation or a type, such as "Born in." and "born_in"."""
    words = unicodedata.normalize("NFKC", name).replace("_", " ").casefold().split()
    return " ".join(words).removesuffix(".")


def canonical_label(label: str | None) -> str | None:
    """`NA` for each common way to write no relation. A blank stays blank: only the other labels can say what it is."""
    if label is None:
        return None
    return NO_RELATION if keyword(label) in _NEGATIVE_LABELS else label.strip()


def negative_labels(labels: Collection[str], named: str | None = None) -> set[str]:
    """Which of a data set's labels mean no relation. `named` is the one that the user says does."""
    written = {keyword(label) for label in labels} - {""}
    negative = written & {*_NEGATIVE_LABELS, keyword(named or "")}
    if not negative and named is None and len(written) <= 2:
        negative = written & _NEGATIVE_OF_TWO
    # Where no label says so, leaving the cell blank is how the data says it.
    return {label for label in labels if keyword(label) in (negative or {""})}


def type_group(name: str) -> str:
    """The same for entity types that mean the same, such as GPE and Location."""
    return _TYPE_GROUPS.get(keyword(name), keyword(name))


def is_catch_all(entity_type: str) -> bool:
    return type_group(entity_type) == "miscellaneous"


def known_type(name: str, known: Collection[str]) -> str | None:
    """The known type that `name` is a spelling of or, failing that, a synonym of."""
    for same in (str, keyword, type_group):
        for each in known:
            if same(each) == same(name):
                return each
    return None


def entity_key(name: str) -> str:
    """Mentions without ids are one entity when this is equal."""
    return name.casefold()


class _Folding(dict[int, str]):
    """A table for `str.translate` that fills itself. No character becomes more than one."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        parts = unicodedata.normalize("NFKD", character)
        if character.isspace():
            folded = " "
        elif _is_accent(character) or unicodedata.category(character) in ("Cc", "Cf"):
            folded = ""
        elif parts[0].isascii() and all(map(unicodedata.combining, parts[1:])):
            folded = parts[0].lower()
        else:
            folded = min(character.casefold(), character.lower(), key=len)[0]
        self[code] = folded
        return folded


FOLDING = _Folding(str.maketrans({"_": " ", "’": "'", "‐": "-", "‑": "-", "–": "-"}))


def fold(name: str) -> str:
    """The form in which names are looked up: lower case, no accents on Latin letters, single spaces, `_` as a space."""
    # A line may be wrapped after a hyphen.
    return " ".join(name.translate(FOLDING).split()).replace("- ", "-")


def without_accents(text: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFKD", text) if not _is_accent(each))


@cache
def fold_loosely(character: str) -> str:
    """For a name that is known to be in the text. Spaces vanish, as do the letters, such as ø, that CoType drops."""
    folded = without_accents(character).translate(FOLDING).replace(" ", "")
    return "".join(each for each in folded if each.isascii() or not unicodedata.name(each, "").startswith("LATIN"))


def same_name(one: str, other: str) -> bool:
    """Whether two spellings differ at most in case, accents, spacing and punctuation."""
    return one.casefold() == other.casefold() or _letters(one) == _letters(other)


@cache
def is_letter(character: str) -> bool:
    """Whether it joins its like into a word."""
    spaced = not _UNSPACED_SCRIPT.search(unicodedata.name(character, ""))
    return spaced and unicodedata.category(character)[0] in "LNM"


def cuts_word(text: str, at: int) -> bool:
    return 0 < at < len(text) and is_letter(text[at - 1]) and is_letter(text[at])


def _is_accent(character: str) -> bool:
    return "\u0300" <= character <= "\u036f"


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, "".join(map(fold_loosely, name))))
