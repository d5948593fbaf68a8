"""Within a document, an abbreviation stands for its long form, and a surname for the one person who bears it."""

import re
from collections.abc import Iterator, Sequence

from modeling_relnoise.data.text.segmentation import Sentence
from modeling_relnoise.data.text.windows import Mention
from modeling_relnoise.models.names import fold, type_group

_IN_BRACKETS = re.compile(r"\s*\(\s*(\w[\w.&-]{1,9})\s*[),;]")
_CAPITALISED_BEFORE = re.compile(r"\b([A-Z][\w'-]*)\.? $")
_CAPITALISED_AFTER = re.compile(r" [A-Z]")
_TITLES = {"mr", "mrs", "ms", "miss", "dr", "prof", "professor", "sir", "dame", "president", "senator", "judge"}
_OPENERS = {"but", "and", "then", "later", "when", "while", "after", "before", "as", "if", "yet", "today", "now"}
_NOT_NAMES = _TITLES | {"jr", "sr", "ii", "iii", "iv"}


def with_short_names(sentences: Sequence[Sentence], mentions: list[list[Mention]]) -> list[list[Mention]]:
    """The mentions, with those of short names added or linked."""
    abbreviations = dict(_abbreviations(sentences, mentions))
    meanings = (_surnames(sentences, mentions) if len(sentences) > 1 else {}) | abbreviations
    if not meanings:
        return mentions
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(meanings, key=len, reverse=True)))})(?!\w)")
    linked = []
    for sentence, own in zip(sentences, mentions, strict=True):
        for found in pattern.finditer(sentence.text):
            defined = found[0] in abbreviations
            if defined or _stands_alone(sentence.text, found):
                short = meanings[found[0]]._replace(start=found.start(), end=found.end(), annotated=False)
                own = _with(own, short, defined)
        linked.append(own)
    return linked


def _with(mentions: list[Mention], short: Mention, defined: bool) -> list[Mention]:
    """A longer name stays. So does a short one that is known already, unless the document defines it otherwise."""
    there = [each for each in mentions if each.start < short.end and short.start < each.end]
    for each in there:
        overruled = defined and not each.annotated
        other_kind = each.type and short.type and type_group(each.type) != type_group(short.type)
        known = each.id or each.listed or other_kind
        if (each.start, each.end) != (short.start, short.end) or (known and not overruled):
            return mentions
    return sorted([*(each for each in mentions if each not in there), short], key=lambda each: (each.start, each.end))


def _abbreviations(sentences: Sequence[Sentence], mentions: list[list[Mention]]) -> Iterator[tuple[str, Mention]]:
    for sentence, own in zip(sentences, mentions, strict=True):
        for mention in own if "(" in sentence.text else ():
            found = _IN_BRACKETS.match(sentence.text, mention.end)
            if found and _abbreviates(found[1], sentence.text[mention.start : mention.end]):
                yield found[1], mention


def _abbreviates(short: str, long: str) -> bool:
    """After Schwartz and Hearst 2003: its letters are in the long form in order, and the first starts a word."""
    letters = [each for each in fold(short) if each.isalnum()]
    if len(letters) < 2 or len(short) >= len(long) or not any(map(str.isupper, short)):
        return False
    return bool(re.search(r"\b" + ".*?".join(letters), fold(long)[:200]))


def _surnames(sentences: Sequence[Sentence], mentions: list[list[Mention]]) -> dict[str, Mention]:
    bearers: dict[str, dict[str, Mention]] = {}
    for sentence, own in zip(sentences, mentions, strict=True):
        for mention in own:
            if mention.type and type_group(mention.type) == "person":
                words = sentence.text[mention.start : mention.end].replace(",", " ").split()
                words = [word for word in words if word.lower().rstrip(".") not in _NOT_NAMES]
                if len(words) > 1 and words[-1][0].isupper():
                    bearers.setdefault(words[-1], {})[mention.key] = mention
    return {surname: next(iter(people.values())) for surname, people in bearers.items() if len(people) == 1}


def _stands_alone(text: str, found: re.Match) -> bool:
    """Not as in "Bo Marsh" or "Mrs Marsh", who may be someone else, or in "Marsh Lane"."""
    before = _CAPITALISED_BEFORE.search(text, max(found.start() - 40, 0), found.start())
    named = before and before[1].lower() not in (_TITLES | _OPENERS) - {"mrs"}
    return not named and not _CAPITALISED_AFTER.match(text, found.end())
