"""An annotated document as records: its sentences, and longer passages for the pairs that no sentence holds."""

from collections.abc import Sequence

from modeling_relnoise.data.text.annotated import Annotated
from modeling_relnoise.data.text.segmentation import Sentence
from modeling_relnoise.data.text.windows import (
    Mention,
    Window,
    closest_pairs,
    distinct_pairs,
    neighbour_windows,
    sentence_windows,
)
from modeling_relnoise.models.fields import Remarks
from modeling_relnoise.models.schema import NO_RELATION, Record, Relation

# A row of so few words is one record, as it was one screen to its annotator.
MOST_WORDS_UNCUT = 100
# Of a document with more entities, the distant pairs that have no relation are not listed.
MOST_ENTITIES_PAIRED = 50
REFLEXIVE = "relate an entity to itself; that relation was left out"
NOT_ACCEPTED = "were skipped, rejected or never annotated, and give no labels"

Labels = dict[tuple[str, str], list[str]]


def records_of(document: Annotated, remarks: Remarks) -> list[Record]:
    if not document.accepted:
        remarks.add(NOT_ACCEPTED)
        return []
    short = len(document.text.split()) <= MOST_WORDS_UNCUT and not document.by_id and document.starts is None
    sentences = [Sentence(document.text, 0, None)] if short else document.sentences()
    keys = [_key(document, index) for index in range(len(document.entities))]
    mentions = [[each._replace(key=keys[index]) for index, each in own] for own in document.placed(sentences)]
    labels = _labels(document, keys, remarks)

    windows = list(sentence_windows(sentences, mentions))
    if document.by_id:
        records = [_listed(window, labels) for window in windows]
    else:
        records = [_whole(sentence, own, labels) for sentence, own in zip(sentences, mentions, strict=True)]
    if document.by_id or labels.keys() - _keys_paired(windows):
        neighbours = list(neighbour_windows(sentences, mentions))
        distant = _distant(document, sentences, mentions, labels, _keys_paired(windows + neighbours))
        records += [_listed(window, labels) for window in (*neighbours, distant) if window.pairs]
    return [record | {"source": document.id} for record in records] if document.id else records


def _key(document: Annotated, index: int) -> str:
    entity = document.entities[index]
    return f"id {entity['id']}" if document.by_id and entity.get("id") else f"at {entity['start']} {entity['end']}"


def _labels(document: Annotated, keys: list[str], remarks: Remarks) -> Labels:
    labels: Labels = {}
    for each in document.relations:
        pair, label = (keys[each["head"]], keys[each["tail"]]), str(each["label"])
        if pair[0] == pair[1]:
            remarks.add(REFLEXIVE)
        elif label != NO_RELATION and label not in labels.get(pair, ()):
            labels.setdefault(pair, []).append(label)
    return labels


def _keys_paired(windows: Sequence[Window]) -> set[tuple[str, str]]:
    return {(each.mentions[head].key, each.mentions[tail].key) for each in windows for head, tail in each.pairs}


def _distant(
    document: Annotated,
    sentences: Sequence[Sentence],
    mentions: Sequence[Sequence[Mention]],
    labels: Labels,
    paired: set[tuple[str, str]],
) -> Window:
    """The whole document, for the pairs that lie further apart."""
    every = [each.shifted(sentence.offset) for sentence, own in zip(sentences, mentions, strict=True) for each in own]
    with_unrelated = document.by_id and len({each.key for each in every}) <= MOST_ENTITIES_PAIRED
    if not with_unrelated:
        wanted = {key for pair in labels.keys() - paired for key in pair}
        every = [each for each in every if each.key in wanted]
    keyed = (((head, tail), (every[head].key, every[tail].key)) for head, tail in distinct_pairs(every))
    pairs = [pair for pair, keys in keyed if keys not in paired and (with_unrelated or keys in labels)]
    return Window(document.text, 0, every, pairs, across=True)


def _whole(sentence: Sentence, mentions: Sequence[Mention], labels: Labels) -> Record:
    record = _listed(Window(sentence.text, sentence.offset, mentions, distinct_pairs(mentions)), labels)
    record["relations"] = [each for each in record["relations"] if each["label"] != NO_RELATION]
    record["all_pairs"] = True
    return record


def _listed(window: Window, labels: Labels) -> Record:
    mentions = window.mentions
    relations = [
        Relation(head=head, tail=tail, label=label)
        for head, tail in closest_pairs(mentions, window.pairs)
        for label in labels.get((mentions[head].key, mentions[tail].key), [NO_RELATION])
    ]
    entities = [mention.entity() for mention in mentions]
    return Record(text=window.text, entities=entities, relations=relations, all_pairs=False, offset=window.offset)
