"""Distant supervision (Mintz et al., 2009): a sentence that names both entities of a fact is labelled with it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Unpack

from datasets import DatasetDict

from modeling_relnoise import processes
from modeling_relnoise.data.alignment.coverage import Coverage
from modeling_relnoise.data.alignment.documents import Documents, read_documents
from modeling_relnoise.data.alignment.fact_rows import Facts
from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase, as_knowledge_base
from modeling_relnoise.data.alignment.linking import EntityFinder, Linker, Tally, TextBatch
from modeling_relnoise.data.alignment.sampling import NEGATIVES_PER_POSITIVE, Labelled, LabelledBatch, sampled_corpus
from modeling_relnoise.data.files import Reading
from modeling_relnoise.data.text.windows import closest_pairs
from modeling_relnoise.models.schema import InputError, Wording


def label_documents(
    kb: KnowledgeBase | Facts,
    documents: Documents,
    negatives_per_positive: float = NEGATIVES_PER_POSITIVE,
    seed: int = 0,
    finders: Sequence[EntityFinder] = (),
    wordings: Mapping[str, Wording] | None = None,
    **reading: Unpack[Reading],
) -> tuple[DatasetDict, Coverage]:
    """Label the documents' sentences with the facts, and split them into train, validation and test by entity pair.

    Args:
        kb: a table of head, relation and tail: a file, a `Dataset` or a list of dicts.
        documents: a folder, a file, or any iterable of texts.
        negatives_per_positive: for each pair with a fact, this many that could have one are drawn and labelled `NA`.
        seed: for that draw and the split.
        finders: further sources of entities, such as a `Lexicon`.
        wordings: for each relation, `{"symmetric": True}` if it is.
        reading: `encoding` and `skip_bad_rows`, as for `as_records`.

    Returns:
        The splits, and a printable report of what was matched.

    Example:
        >>> facts = [{"head": "Ada", "relation": "born_in", "tail": "Leeds"}]
        >>> splits, coverage = label_documents(facts, ["Ada was born in Leeds. It rained."])
        >>> len(splits["train"]), coverage.sentences
        (1, 2)
    """
    kb = as_knowledge_base(kb, **reading)
    linker = Linker(kb, finders, keep_ambiguous=False)
    symmetric = kb.symmetric_relations(wordings or {})
    coverage = Coverage(kb.distinct_facts(symmetric), symmetric)

    def label(batch: TextBatch) -> tuple[LabelledBatch, Coverage]:
        windows, tally = linker.link(batch, across=True)
        labelled, own = [], Coverage(Counter(), symmetric, tally)
        for document, window in windows:
            pairs = closest_pairs(window.mentions, window.pairs)
            keys = [(window.mentions[head].listed, window.mentions[tail].listed) for head, tail in pairs]
            labels = [kb.relations_between(*pair, symmetric) for pair in keys]
            own.add(keys, labels, window.across)
            labelled.append(Labelled(document.source, window._replace(pairs=pairs), labels))
        return LabelledBatch.of(labelled), own

    def batches() -> Iterator[LabelledBatch]:
        for labelled, own in processes.shared_map(label, linker.batches(read_documents(documents, **reading))):
            coverage.merge(own)
            yield labelled
        if not coverage.sentences_by_relation:
            raise InputError(_why_nothing_matched(kb, coverage.tally))

    splits, coverage.drawn = sampled_corpus(batches(), negatives_per_positive, seed)
    return splits, coverage


def _why_nothing_matched(kb: KnowledgeBase, tally: Tally) -> str:
    if not tally.names:
        examples = ", ".join(repr(entry.name[:60]) for entry in islice(kb.entries.values(), 3))
        return (
            f"no name of the knowledge base, such as {examples}, is in any of the {tally.sentences:,} sentences; "
            "head and tail must be names as the text spells them, not ids, and in lower case if the text has them so"
        )
    return (
        f"the {tally.sentences:,} sentences hold {len(tally.names):,} known name(s), but never "
        f"both ends of one fact ({tally.ambiguous_names.total():,} ambiguous name(s) and "
        f"{tally.lists_skipped:,} list(s) were left out); add aliases, facts or documents"
    )
