"""Models that read a relation from the words between two entities, so that results can be worked out by hand."""

from types import SimpleNamespace

import numpy as np

RELATIONS = ["NA", "born_in", "married"]
SCORES = {
    "was born in": ("born_in", 0.9),
    "is from": ("born_in", 0.6),
    "knows": ("born_in", 0.4),
    "sings. She was born in": ("born_in", 0.8),
    "married": ("married", 0.7),
}


class PhraseModel:
    needs_entities = True
    is_slow = False

    def __init__(self, across_sentences=False, **wordings):
        self.config = SimpleNamespace(
            closed_set=False,
            threshold=0.5,
            relations=RELATIONS,
            across_sentences=across_sentences,
            entity_types=[],
            rivalry={},
        )
        symmetric = {name for name, wording in wordings.items() if wording.get("symmetric")}
        self.processor = SimpleNamespace(templates=wordings, symmetric=symmetric)

    def pair_scores(self, records):
        rows = []
        for record in records:
            for pair in record["relations"]:
                head, tail = (record["entities"][pair[role]] for role in ("head", "tail"))
                relation, score = SCORES.get(" ".join(record["text"][head["end"] : tail["start"]].split()), ("NA", 0))
                rows.append([score * (name == relation) for name in RELATIONS])
        return np.array(rows)


class JointPhraseModel(PhraseModel):
    needs_entities = False

    def predict(self, records, threshold):
        texts = [record["text"] for record in records]
        spans = [[(0, text.find(" ")), (text.rfind(" ") + 1, len(text) - 1)] for text in texts]
        return [{"entities": [{"start": start, "end": end} for start, end in own]} for own in spans]
