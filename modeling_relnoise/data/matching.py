"""Finding any of millions of names in a sentence, in one pass."""

import re
import unicodedata
from collections.abc import Container, Iterable

from ahocorasick_rs import AhoCorasick, Implementation

# A sentence with more names is a list. Its pairs say nothing, and their number grows with the square.
MAX_NAMES_IN_SENTENCE = 40

# Thai, Lao, Myanmar, Khmer, kana and Chinese put no spaces between words; Korean attaches particles to names.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff"
# Python does not count accents and Indic vowel signs as word characters.
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])"
_INSIDE_A_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}")
_KEPT_BY_COLLAPSING = re.compile(r"[^ ]|(?<=[^ ]) ")


class _Folding(dict[int, str]):
    """A table for `str.translate` that fills itself. No character becomes more than one."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        parts = unicodedata.normalize("NFKD", character)
        if character.isspace():
            folded = " "
        elif "\u0300" <= character <= "\u036f" or unicodedata.category(character) in ("Cc", "Cf"):
            folded = ""  # a loose accent, a soft hyphen or another invisible mark
        elif parts[0].isascii() and all(map(unicodedata.combining, parts[1:])):
            folded = parts[0].lower()
        else:
            folded = min(character.casefold(), character.lower(), key=len)[0]
        self[code] = folded
        return folded


_FOLDING = _Folding(str.maketrans({"_": " ", "’": "'", "‐": "-", "‑": "-", "–": "-"}))


def fold(name: str) -> str:
    """The form in which names are compared: lower case, no accents on Latin letters, single spaces, `_` as a space."""
    return " ".join(name.translate(_FOLDING).split())


class NameMatcher:
    """Finds folded names as whole words. Of names that overlap, the first wins, and then the longest.

    In a sentence that has capitals, the `capitalised` names do not match lower-case words: "Apple" is not "apple".
    """

    def __init__(self, names: Iterable[str], capitalised: Container[str] = ()) -> None:
        self._names = [name for name in names if any(map(str.isalnum, name))]
        self._capitalised = capitalised
        self._automaton = AhoCorasick(self._names, store_patterns=False, implementation=Implementation.ContiguousNFA)

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """The (start, end, folded name) of each match, in order. The offsets are into `text`."""
        folded, origins = _fold_with_origins(text)
        # Overlapping matches are needed: the longest may end inside a word where a shorter one does not.
        candidates = [
            (start, -end, index)
            for index, start, end in self._automaton.find_matches_as_indexes(folded, overlapping=True)
            if not _INSIDE_A_WORD.match(folded, start) and not _INSIDE_A_WORD.match(folded, end)
        ]
        matches, taken_until = [], 0
        for start, negative_end, index in sorted(candidates):
            end, name = -negative_end, self._names[index]
            if origins:
                start, end = origins[start], origins[end]
            if start < taken_until or (name in self._capitalised and text[start:end].islower() and not text.islower()):
                continue
            matches.append((start, end, name))
            taken_until = end
        return matches


def _fold_with_origins(text: str) -> tuple[str, list[int] | None]:
    """The folded text and, if folding removed characters, the offset in `text` of each that is left and of the end."""
    folded = text.translate(_FOLDING)
    if len(folded) == len(text) and "  " not in folded:
        return folded, None
    visible = [offset for offset, character in enumerate(text) if _FOLDING[ord(character)]]
    kept = list(_KEPT_BY_COLLAPSING.finditer(folded))
    return "".join(match[0] for match in kept), [*(visible[match.start()] for match in kept), len(text)]
