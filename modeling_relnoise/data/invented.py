"""An invented world whose wrong labels are known, for the demo and the tests."""

import csv
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, permutations, product
from pathlib import Path
from typing import NamedTuple

from modeling_relnoise.models.schema import NO_RELATION, Entity, Record, Relation

PERSON, PLACE, COMPANY = "PERSON", "LOCATION", "ORGANIZATION"


def _combine(firsts: str, joiner: str, seconds: str) -> list[str]:
    return [joiner.join(parts) for parts in product(firsts.split(), seconds.split())]


# Every seed shares these names and deals other facts, so a model that learns names instead of sentences is found out.
NAMES = {
    PERSON: _combine(
        "Adela Boris Cyra Davin Elin Farid Greta Hamid Ines Jonas Kaia Lucan",
        " ",
        "Alvorn Brenik Caldry Dovrin Esmark Fenwyl Garrol Hesket Ivrane Jorvel",
    ),
    PLACE: _combine("Arn Brisk Corm Dulv Esker Fald Grev Hulm", "", "haven mouth wick stead gate"),
    COMPANY: _combine("Quillon Rethe Solvane Tarnic Umbry Veldt Wyrex Zennor", " ", "Mills Optics Foods Labs Freight"),
}
TYPES = {name: kind for kind, names in NAMES.items() for name in names}
SIGNATURES = {
    "born_in": (PERSON, PLACE),
    "lives_in": (PERSON, PLACE),
    "works_for": (PERSON, COMPANY),
    "founded": (PERSON, COMPANY),
    "based_in": (COMPANY, PLACE),
}
STATEMENTS = {
    "born_in": [
        "{head} was born in {tail}",
        "{head}, a native of {tail}, won the prize",
        "{tail} is the birthplace of {head}",
        "{head}, who was born in {tail}, gave a speech",
        "a plaque in {tail} marks the birth of {head}",
    ],
    "lives_in": [
        "{head} lives in {tail}",
        "{head}, a resident of {tail}, won the prize",
        "{tail} is now home to {head}",
        "{head}, who lives in {tail}, signed the letter",
        "{head} has settled in {tail} for good",
    ],
    "works_for": [
        "{head} works for {tail}",
        "{head}, an engineer at {tail}, gave a speech",
        "{tail} employs {head} as a buyer",
        "{tail} has hired {head}",
        "{head} is on the staff of {tail}",
    ],
    "founded": [
        "{head} founded {tail}",
        "{head}, the founder of {tail}, signed the letter",
        "{tail} was started by {head}",
        "{head} set up {tail} with a small loan",
        "{tail}, founded by {head}, made a profit",
    ],
    "based_in": [
        "{head} is based in {tail}",
        "{head} has its headquarters in {tail}",
        "{tail} hosts the head office of {head}",
        "{head}, a firm based in {tail}, made a profit",
        "{head} is run from its offices in {tail}",
    ],
}
SMALL_TALK = [
    "{head} criticised {tail}",
    "{head} published a report on {tail}",
    "the news from {tail} surprised {head}",
    "{head} declined to comment on {tail}",
    "a radio show mentioned both {tail} and {head}",
    "{head} sent a gift to {tail}",
    "{head} lost a dispute with {tail}",
]
OPENINGS = ["", "", "", "as it happens, ", "by all accounts, ", "readers may recall that ", "we hear that "]
ENDINGS = ["", "", "", ", the paper said", ", records show", ", according to {witness}", ", {witness} told us"]
SENTENCES_PER_FACT = 4
SENTENCES_PER_DOCUMENT = 40


class Fact(NamedTuple):
    head: str
    relation: str
    tail: str


class Sentence(NamedTuple):
    """A sentence and the one thing it states, which is `NO_RELATION` for small talk."""

    text: str
    stated: Fact


@dataclass(frozen=True)
class World:
    """The files of a world, the facts in its knowledge base, and what the text of each sentence really states."""

    knowledge_base: Path
    documents: Path
    known: set[Fact]
    stated: dict[str, Fact]

    def true_label(self, text: str, head: str, tail: str) -> str:
        """The relation that the sentence `text` states from the name `head` to the name `tail`."""
        fact = self.stated[text]
        return fact.relation if (fact.head, fact.tail) == (head, tail) else NO_RELATION


def write_world(folder: str | Path, sentences: int = 2400, seed: int = 0, noise: float = 0.3) -> World:
    """Write `facts.csv` and `documents/`. The table lacks a tenth of the facts, which are left to be discovered.

    `noise` is the share of the sentences about a fact's two entities that do not state it.
    """
    rng = random.Random(seed)
    facts = _deal_facts(rng, sentences)
    known = facts[len(facts) // 10 :]
    told = list(islice(_tell(rng, facts, noise), sentences))

    table, documents = Path(folder) / "facts.csv", Path(folder) / "documents"
    documents.mkdir(parents=True, exist_ok=True)
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*Fact._fields, "head_type", "tail_type"])
        writer.writerows([*fact, *SIGNATURES[fact.relation]] for fact in known)
    for number, first in enumerate(range(0, sentences, SENTENCES_PER_DOCUMENT), start=1):
        text = " ".join(sentence.text for sentence in told[first : first + SENTENCES_PER_DOCUMENT])
        (documents / f"gazette-{number:03}.txt").write_text(text + "\n", encoding="utf-8")
    return World(table, documents, set(known), dict(told))


def invented_records(n: int, seed: int = 0, noise: float = 0.3) -> tuple[list[Record], list[Record]]:
    """`n` sentences twice over: with distant labels, and with true ones. At `noise=0` the two lists are equal."""
    rng = random.Random(seed)
    facts = _deal_facts(rng, n)
    told = list(islice(_tell(rng, facts, noise), n))
    distant = {(fact.head, fact.tail): fact.relation for fact in facts}
    return (
        [_record(text, distant) for text, _ in told],
        [_record(text, {(fact.head, fact.tail): fact.relation}) for text, fact in told],
    )


def _draw_fact(rng: random.Random, relation: str) -> Fact:
    head_type, tail_type = SIGNATURES[relation]
    return Fact(rng.choice(NAMES[head_type]), relation, rng.choice(NAMES[tail_type]))


def _deal_facts(rng: random.Random, sentences: int) -> list[Fact]:
    """Facts on distinct pairs, even across relations, and few enough that each recurs and most pairs have none."""
    rounds = min(sentences // (2 * SENTENCES_PER_FACT * len(SIGNATURES)) + 1, 200)
    drawn = [_draw_fact(rng, relation) for _ in range(rounds) for relation in SIGNATURES]
    return list({(fact.head, fact.tail): fact for fact in drawn}.values())


def _tell(rng: random.Random, facts: list[Fact], noise: float) -> Iterator[Sentence]:
    """Endless sentences: two thirds on the pair of a fact, the rest small talk on unrelated pairs."""
    related = {(fact.head, fact.tail) for fact in facts}
    while True:
        if rng.random() < 2 / 3:
            fact = rng.choice(facts)
            stated = fact._replace(relation=_mislead(rng, fact.relation)) if rng.random() < noise else fact
        else:
            stated = _draw_fact(rng, rng.choice(list(SIGNATURES)))._replace(relation=NO_RELATION)
            if (stated.head, stated.tail) in related:
                continue
        witness = rng.choice(NAMES[PERSON])
        if witness == stated.head or {(witness, stated.head), (witness, stated.tail)} & related:
            continue
        template = rng.choice(OPENINGS) + rng.choice(STATEMENTS.get(stated.relation, SMALL_TALK)) + rng.choice(ENDINGS)
        text = template.format(head=stated.head, tail=stated.tail, witness=witness)
        yield Sentence(f"{text[0].upper()}{text[1:]}.", stated)


def _mislead(rng: random.Random, relation: str) -> str:
    """Mostly no relation, sometimes another one between the same types."""
    rivals = [other for other, types in SIGNATURES.items() if types == SIGNATURES[relation] and other != relation]
    return rng.choice([NO_RELATION, NO_RELATION, *rivals])


def _record(text: str, labels: dict[tuple[str, str], str]) -> Record:
    names = sorted((name for name in TYPES if name in text), key=text.index)
    entities = [Entity(start=text.index(name), end=text.index(name) + len(name), type=TYPES[name]) for name in names]
    relations = [
        Relation(head=head, tail=tail, label=label)
        for head, tail in permutations(range(len(names)), 2)
        if (label := labels.get((names[head], names[tail]), NO_RELATION)) != NO_RELATION
    ]
    return Record(text=text, entities=entities, relations=relations, all_pairs=True)
