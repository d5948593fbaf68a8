"""Relations as sentences: those that a user gives, those shipped for NYT, and guesses from a label's name."""

import json
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import regex

from modeling_relnoise.data.files import AnyPath, InputFile
from modeling_relnoise.models.claims import SLOT
from modeling_relnoise.models.names import keyword
from modeling_relnoise.models.schema import InputError, Wording

Templates = AnyPath | Mapping[str, Any]

NYT_TEMPLATES = Path(__file__).with_name("nyt_templates.json")

_ROLES = regex.compile(r"(\w+)-(\w+)\((e1,e2|e2,e1)\)")
_WORD_BREAK = regex.compile(r"[^\p{L}\p{M}\p{N}']+|(?<=\p{Ll})(?=\p{Lu})")
_TYPED_SLOT = regex.compile(r"\{\s*(head|tail)\s*\}", regex.IGNORECASE)
# A name may be a noun, a verb or a participle, in either direction. The data shows which.
_READINGS = ("{tail} is the % of {head}.", "{head} is the % of {tail}.", "{head} % {tail}.", "{tail} % {head}.")
_PREPOSITIONS = {"about", "after", "as", "at", "by", "for", "from", "in", "into", "of", "on", "to", "with"}
_FINITE_VERBS = {"is", "was", "has", "had", "died"}
_IRREGULAR_PARTICIPLES = {"born", "built", "found", "held", "known", "made", "sold"}


def read_templates(given: Templates | None) -> dict[str, Wording]:
    """Each relation's wording, from a JSON file or a dict of the same shape. A blank sentence is no template."""
    name, entries = "templates", list(given.items()) if isinstance(given, Mapping) else []
    if isinstance(given, str | PathLike):
        file = InputFile(given)
        name, entries = file.name, _entries(file)
    wordings: dict[str, Wording] = {}
    for relation, entry in entries:
        try:
            wording = _wording(dict(entry) if isinstance(entry, Mapping | _Entries) else {"templates": entry})
        except InputError as error:
            raise InputError(f"{name}: {relation!r} {error}") from None
        earlier = wordings.get(relation.strip(), {}).get("templates", [])
        wordings[relation.strip()] = wording | {"templates": earlier + wording["templates"]}
    return wordings


def wordings_for(relations: Sequence[str], given: Mapping[str, Wording]) -> dict[str, Wording]:
    """For each relation, what was given however its name was typed, and otherwise NYT's sentence if there is one."""
    shipped, own = ({keyword(name): each[name] for name in each} for each in (read_templates(NYT_TEMPLATES), given))
    wordings: dict[str, Wording] = {}
    for relation in relations:
        wording = own.get(keyword(relation), {})
        templates = wording.get("templates") or shipped.get(keyword(relation), {}).get("templates", [])
        wordings[relation] = wording | {"templates": templates}
    return wordings


def worded(relations: Sequence[str], given: Mapping[str, Wording]) -> dict[str, Wording]:
    """`wordings_for`, with the likeliest guess for a relation that has no template."""
    wordings = wordings_for(relations, given)
    for relation, wording in wordings.items():
        wording["templates"] = wording["templates"] or guess_templates(relation)[:1]
        if not wording["templates"]:
            raise InputError(f"the label {relation!r} does not say what it means; give it a sentence with --templates")
    return wordings


def guess_templates(relation: str) -> list[str]:
    """Ways to say a label, with the likeliest first. There are none for a code such as `R7`."""
    if roles := _ROLES.fullmatch(relation):
        first, second = ("{head}", "{tail}") if roles[3] == "e1,e2" else ("{tail}", "{head}")
        return [f"{first} is the {roles[1].lower()} and {second} is the {roles[2].lower()}."]
    name = regex.split("[/:#]", relation.rstrip("/"))[-1]
    words = [word.lower() for word in _WORD_BREAK.split(name) if word]
    phrase = " ".join(words)
    if regex.search(r"\p{Han}", phrase):
        return [f"{{head}}的{phrase}是{{tail}}。", f"{{tail}}的{phrase}是{{head}}。"]
    if not any(len(word) > 1 and word.isalpha() for word in words):
        return []
    readings = [_likeliest_reading(words), *_READINGS, "{head} is % {tail}."]
    return [reading.replace("%", phrase) for reading in dict.fromkeys(readings)]


def _likeliest_reading(words: list[str]) -> str:
    if words[0] in _FINITE_VERBS:
        return "{head} % {tail}."
    if words[-1] in _PREPOSITIONS:
        passive = any(word.endswith("ed") or word in _IRREGULAR_PARTICIPLES for word in words)
        return "{head} is % {tail}." if passive or words[-1] in ("of", "by") else "{head} % {tail}."
    if len(words) == 1 and words[0].endswith(("ed", "s")):
        return "{head} % {tail}."
    return "{tail} is the % of {head}."


class _Entries(list):
    """A JSON object as pairs, because a dict would drop all but the last entry of a repeated relation."""


def _entries(file: InputFile) -> _Entries:
    try:
        entries = json.loads("".join(line for _, line in file.lines()), object_pairs_hook=_Entries)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}: not valid JSON ({error.msg})") from None
    if not isinstance(entries, _Entries):
        raise InputError(f'{file}: expected an object such as {{"works_for": "{{head}} works for {{tail}}."}}')
    return entries


def _wording(entry: dict[str, Any]) -> Wording:
    if unknown := sorted(entry.keys() - Wording.__annotations__.keys()):
        raise InputError(f"has the key {unknown[0]!r}; choose from {', '.join(Wording.__annotations__)}")
    if not isinstance(entry.get("symmetric", False), bool):
        raise InputError("needs true or false for 'symmetric'")
    wording: Wording = {"templates": [_template(sentence) for sentence in _texts(entry, "templates")]}
    if head_types := _texts(entry, "head_types"):
        wording["head_types"] = head_types
    if tail_types := _texts(entry, "tail_types"):
        wording["tail_types"] = tail_types
    return wording | {"symmetric": True} if entry.get("symmetric") else wording


def _texts(entry: dict[str, Any], key: str) -> list[str]:
    given = entry.get(key, [])
    texts = given if isinstance(given, list) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"needs a sentence or a list of texts for {key!r}, not {given!r}")
    return [text.strip() for text in texts if text.strip()]


def _template(sentence: str) -> str:
    template = _TYPED_SLOT.sub(lambda slot: f"{{{slot[1].lower()}}}", sentence)
    if set(SLOT.findall(template)) != {"head", "tail"}:
        raise InputError(f"needs a sentence with {{head}} and {{tail}}, not {sentence!r}")
    return template
