"""Relations as sentences, for an entailment model to judge."""

import json
import logging
from pathlib import Path

import regex

from modeling_relnoise.data.files import AnyPath, InputFile
from modeling_relnoise.models.schema import NO_RELATION, InputError

logger = logging.getLogger(__name__)

NYT_TEMPLATES = Path(__file__).with_name("nyt_templates.json")

_SLOT = regex.compile(r"\{(head|tail)\}")
_ROLES = regex.compile(r"(\w+)-(\w+)\((e1,e2|e2,e1)\)")
_WORD_BREAK = regex.compile(r"[^\p{L}\p{M}\p{N}']+|(?<=\p{Ll})(?=\p{Lu})")
_PREPOSITIONS = {"about", "after", "as", "at", "by", "for", "from", "in", "into", "of", "on", "to", "with"}
_FINITE_VERBS = {"is", "was", "has", "had", "died"}
_IRREGULAR_PARTICIPLES = {"born", "built", "found", "held", "known", "made", "sold"}


class Templates:
    """The sentences that state each relation: from `file`, else those shipped for NYT, else from the label's name."""

    def __init__(self, file: AnyPath | None = None) -> None:
        self._by_relation = _read(NYT_TEMPLATES) | (_read(file) if file else {})

    def __getitem__(self, relation: str) -> list[str]:
        key = _key(relation)
        if key not in self._by_relation:
            self._by_relation[key] = derived = derive_templates(relation)
            logger.warning("No template for %s; using %s", relation, " or ".join(map(repr, derived)))
        return self._by_relation[key]

    def hypotheses(self, relation: str, head: str, tail: str) -> list[str]:
        """Fill in the names in one pass, so that any other braces stay text."""
        names = {"head": head, "tail": tail}
        return [_SLOT.sub(lambda slot: names[slot[1]], template) for template in self[relation]]


def derive_templates(relation: str) -> list[str]:
    """Guess from a label's grammar how to say it. Where the grammar is ambiguous, give both readings."""
    if roles := _ROLES.fullmatch(relation):
        first, second = ("{head}", "{tail}") if roles[3] == "e1,e2" else ("{tail}", "{head}")
        return [f"{first} is the {roles[1].lower()} and {second} is the {roles[2].lower()}."]
    name = regex.split("[/:#]", relation.rstrip("/"))[-1]
    words = [word.lower() for word in _WORD_BREAK.split(name) if word]
    phrase = " ".join(words)
    if regex.search(r"\p{Han}", phrase):
        return [f"{{head}}的{phrase}是{{tail}}。"]
    if relation == NO_RELATION or not regex.search(r"[\p{L}\p{M}]{2}", phrase):
        raise InputError(f"the label {relation!r} does not say what it means; give it a sentence in a templates file")
    return _english_templates(words)


def _english_templates(words: list[str]) -> list[str]:
    phrase = " ".join(words)
    as_verb, as_noun = f"{{head}} {phrase} {{tail}}.", f"{{tail}} is the {phrase} of {{head}}."
    if words[0] in _FINITE_VERBS:
        return [as_verb]
    if words[-1] in _PREPOSITIONS:
        passive = any(word.endswith("ed") or word in _IRREGULAR_PARTICIPLES for word in words)
        return [f"{{head}} is {phrase} {{tail}}." if passive or words[-1] in ("of", "by") else as_verb]
    if len(words) == 1 and phrase.endswith("ed"):
        return [as_verb]
    if len(words) == 1 and phrase.endswith("s"):  # "treats" or "founders"
        return [as_verb, as_noun]
    return [as_noun]


def _key(relation: str) -> str:
    return relation.strip().casefold()


def _read(file: AnyPath) -> dict[str, list[str]]:
    try:
        # As pairs, because a dict would drop all but the last entry of a repeated relation.
        entries = json.loads("".join(line for _, line in InputFile(file).lines()), object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}: not valid JSON ({error.msg})") from None
    if not isinstance(entries, tuple):
        raise InputError(f'{file}: expected an object such as {{"works_for": "{{head}} works for {{tail}}."}}')
    templates: dict[str, list[str]] = {}
    for relation, given in entries:
        for sentence in given if isinstance(given, list) and given else [given]:
            if not isinstance(sentence, str) or set(_SLOT.findall(sentence)) != {"head", "tail"}:
                raise InputError(f"{file}: {relation!r} needs a sentence with {{head}} and {{tail}}, not {sentence!r}")
            templates.setdefault(_key(relation), []).append(sentence)
    return templates
