"""Where pair models get their entities: a knowledge base or a named-entity recogniser."""

import logging
from collections.abc import Callable, Iterable
from functools import cache

from transformers import AutoConfig, pipeline

from modeling_relnoise.data.knowledge_base import KnowledgeBase
from modeling_relnoise.models.prediction import loading
from modeling_relnoise.models.schema import Entity, InputError

logger = logging.getLogger(__name__)

EntityFinder = Callable[[list[str]], list[list[Entity]]]

_SYNONYMOUS_TYPES = [
    ("person", "per", "people", "peop"),
    ("location", "loc", "gpe", "place"),
    ("organization", "organisation", "org", "company"),
    ("miscellaneous", "misc", "other"),
]


def knowledge_base_finder(kb: KnowledgeBase) -> EntityFinder:
    return lambda texts: [kb.link(kb.matcher.find(text)) for text in texts]


def ner_finder(ner_model: str) -> EntityFinder:
    """Entities from a token-classification model, given by folder or Hub id."""
    with loading(ner_model, "an NER model"):
        config = AutoConfig.from_pretrained(ner_model, trust_remote_code=False)
    # Any other checkpoint would load too, and tag at random.
    if not any(name.endswith("ForTokenClassification") for name in config.architectures or ()):
        raise InputError(f"{ner_model} is not a token-classification (NER) model")
    # "first" keeps words whole; a stride covers sentences that are longer than the model's input.
    tagger = pipeline(
        "token-classification",
        model=ner_model,
        aggregation_strategy="first",
        stride=16,
        batch_size=32,
        model_kwargs={"use_safetensors": True},
    )

    def find(texts: list[str]) -> list[list[Entity]]:
        by_length = sorted(set(texts), key=lambda text: (len(text), text))  # wastes the least padding
        found = dict(zip(by_length, tagger(by_length), strict=True))
        return [
            [Entity(start=span["start"], end=span["end"], type=span["entity_group"]) for span in found[text]]
            for text in texts
        ]

    return find


def type_translator(trained_types: Iterable[str]) -> Callable[[str | None], str | None]:
    """A function that respells an entity type as a model knows it, such as PER as PERSON, and keeps any other."""
    spellings = {name.casefold(): name for name in trained_types}

    @cache
    def translate(name: str | None) -> str | None:
        if name is None or not spellings or name in spellings.values():
            return name
        synonyms = next((group for group in _SYNONYMOUS_TYPES if name.casefold() in group), ())
        for synonym in (name.casefold(), *synonyms):
            if synonym in spellings:
                return spellings[synonym]
        logger.warning("The model was not trained on the entity type %s", name)
        return name

    return translate
