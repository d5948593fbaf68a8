"""What the training data shows of its relations: their entity types, their symmetry, and their reach."""

from collections.abc import Mapping

import numpy as np

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.text.segmentation import split_sentences
from modeling_relnoise.models.constraints import may_relate
from modeling_relnoise.models.names import is_catch_all, keyword
from modeling_relnoise.models.schema import InputError, Wording

# A type with less than this share of a relation's rows is taken for a tagger's slip.
LEAST_TYPE_SHARE = 0.005
# A relation is symmetric if this share of its examples, and so many, are labelled the other way round too.
SYMMETRIC_SHARE, LEAST_SYMMETRIC = 0.9, 10
# Data in which fewer pairs lie in different sentences has those only by the splitter's mistakes.
ACROSS_SHARE = 0.15
SAMPLED_PAIRS = 1_000


def learned_wordings(corpus: Corpus, given: Mapping[str, Wording], saved: Mapping[str, Wording]) -> dict[str, Wording]:
    """What is `given` wins. The data adds to the types of a `saved` model, and fills in what is left open."""
    relations = {keyword(name): name for name in (*saved, *corpus.relations[1:])}
    declared = {relations.get(keyword(name), name): wording for name, wording in given.items()}
    wordings = {relations[keyword(name)]: wording for name, wording in saved.items()}
    wildcards = _wildcards(corpus)
    for column, name in enumerate(corpus.relations[1:], 1):
        learned, old = _learned(corpus, column, wildcards), wordings.get(name, {})
        wordings[name] = learned | old
        for role in ("head_types", "tail_types"):
            if role in learned and role in old:
                wordings[name][role] = sorted({*learned[role], *old[role]})
    for name, wording in declared.items():
        wordings[name] = wordings.get(name, {}) | wording
        if name in corpus.relations:
            _check_types(corpus, name, wordings[name])
    return {name: wording for name, wording in wordings.items() if wording}


def pairs_cross_sentences(corpus: Corpus) -> bool:
    """Whether a model of this data learns to read pairs that lie in different sentences."""
    examples = np.random.default_rng(0).permutation(len(corpus))[:SAMPLED_PAIRS]
    crossing = 0
    for text, head, tail in map(corpus.pair_in_text, examples):
        first, second = sorted([head, tail])
        starts = (sentence.offset for sentence in split_sentences(text.splitlines(keepends=True)))
        crossing += any(first[1] <= start <= second[0] for start in starts)
    return crossing > ACROSS_SHARE * len(examples)


def _check_types(corpus: Corpus, relation: str, wording: Wording) -> None:
    """Types that are spelled otherwise in the data would switch the relation off."""
    labelled = corpus.labels[:, corpus.relations.index(relation)]
    names = [None, *corpus.entity_types]
    pairs = [
        (names[head], names[tail]) for head, tail in np.unique(corpus.mentions.types[corpus.pairs[labelled]], axis=0)
    ]
    if pairs and not any(may_relate(wording, *pair) for pair in pairs):
        found = ", ".join(f"{head} to {tail}" for head, tail in pairs[:5])
        raise InputError(f"the types that the templates give {relation!r} rule out all its rows, which have {found}")


def _wildcards(corpus: Corpus) -> set[str]:
    """A type such as OTHER that related entities bear is what their tagger says when it does not know."""
    borne = np.unique(corpus.mentions.types[corpus.pairs[corpus.positives]])
    return {name for number, name in enumerate(corpus.entity_types, 1) if number in borne and is_catch_all(name)}


def _learned(corpus: Corpus, relation: int, wildcards: set[str]) -> Wording:
    examples = np.flatnonzero(corpus.labels[:, relation])
    heads, tails = (_usual_types(corpus, each) for each in corpus.mentions.types[corpus.pairs[examples]].T)
    wording: Wording = {}
    if heads and tails:
        wording = {"head_types": sorted({*heads, *wildcards}), "tail_types": sorted({*tails, *wildcards})}
    reverses = corpus.reverses[examples]
    mutual = corpus.labels[reverses[reverses >= 0], relation].sum()
    if mutual >= max(SYMMETRIC_SHARE * len(examples), LEAST_SYMMETRIC):
        wording["symmetric"] = True
    return wording


def _usual_types(corpus: Corpus, types: np.ndarray) -> list[str]:
    counts = np.bincount(types, minlength=len(corpus.entity_types) + 1)[1:]
    return [
        name for name, count in zip(corpus.entity_types, counts, strict=True) if count > LEAST_TYPE_SHARE * counts.sum()
    ]
