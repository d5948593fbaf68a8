"""Finding any of millions of names in a sentence, in one pass."""

import re
from collections.abc import Mapping
from enum import IntEnum

from ahocorasick_rs import AhoCorasick, Implementation

from modeling_relnoise.models.names import FOLDING, cuts_word

# A sentence with more names is a list. Its pairs say nothing, and their number grows with the square.
MAX_NAMES_IN_SENTENCE = 40

_KEPT_BY_FOLDING = re.compile(r"[^ ]|(?<=[^ -]) ")


class Case(IntEnum):
    """How a name must be written in the text, from the most lenient."""

    ANY = 0
    # Not in lower case, unless the whole sentence is: "Apple" is not "apple".
    CAPITALISED = 1
    # "NO" is not "No".
    CAPITALS = 2

    @classmethod
    def of(cls, written: str) -> "Case":
        return cls.CAPITALS if written.isupper() else cls.ANY if written.islower() else cls.CAPITALISED

    def allows(self, found: str, sentence: str) -> bool:
        if self is Case.CAPITALS:
            return found.isupper()
        return self is Case.ANY or not found.islower() or sentence.islower()


class NameMatcher:
    """Finds folded names as whole words. Of names that overlap, the first wins, and then the longest."""

    def __init__(self, cases: Mapping[str, Case]) -> None:
        self._names = [name for name in cases if any(map(str.isalnum, name))]
        self._cases = cases
        self._automaton = AhoCorasick(self._names, store_patterns=False, implementation=Implementation.ContiguousNFA)

    def find(self, text: str) -> list[tuple[int, int, str]]:
        """The (start, end, folded name) of each match, in order. The offsets are into `text`."""
        folded, origins = _fold_with_origins(text)
        # Overlapping matches are needed: the longest may end inside a word where a shorter one does not.
        candidates = [
            (start, -end, index)
            for index, start, end in self._automaton.find_matches_as_indexes(folded, overlapping=True)
            if not cuts_word(folded, start) and not cuts_word(folded, end)
        ]
        matches, taken_until = [], 0
        for start, negative_end, index in sorted(candidates):
            end, name = -negative_end, self._names[index]
            if origins:
                start, end = origins[start], origins[end]
            if start >= taken_until and self._cases[name].allows(text[start:end], text):
                matches.append((start, end, name))
                taken_until = end
        return matches


def _fold_with_origins(text: str) -> tuple[str, list[int] | None]:
    """The folded text and, if folding removed characters, the offset in `text` of each that is left and of the end."""
    folded = text.translate(FOLDING)
    if len(folded) == len(text) and "  " not in folded and "- " not in folded:
        return folded, None
    visible = [offset for offset, character in enumerate(text) if FOLDING[ord(character)]]
    kept = list(_KEPT_BY_FOLDING.finditer(folded))
    origins = [visible[match.start()] for match in kept]
    return "".join(match[0] for match in kept), [*origins, len(text)]
