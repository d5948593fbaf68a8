"""Small models and invented data, for any test that trains."""

import numpy as np
import torch

from modeling_relnoise import RelNoiseTrainer, RelNoiseTrainingArguments, as_records, build_model
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.invented import invented_records
from modeling_relnoise.models.columns import Columns
from modeling_relnoise.models.ragged import Ragged

CLEAN = invented_records(500, noise=0)[0]
# The same names in other facts: only a model that reads the sentence does well.
UNSEEN = invented_records(100, seed=1, noise=0)[0]

SMALL = {
    "pcnn": {"dropout": 0.1, "filters": 32, "type_dropout": 0.1},
    "bilstm": {"dropout": 0.1, "lstm_size": 24, "token_dropout": 0.1, "type_dropout": 0.1},
    "joint": {
        "dropout": 0,
        "word_dropout": 0,
        "lstm_size": 24,
        "selection_size": 128,
        "character_size": 8,
        "character_filters": 8,
    },
}
QUICK = {
    "num_train_epochs": 6,
    "learning_rate": 0.01,
    "per_device_train_batch_size": 32,
    "save_strategy": "no",
    "load_best_model_at_end": False,
    "disable_tqdm": True,
    "use_cpu": True,
    "report_to": "none",
}


def small_model(model, records=CLEAN, **settings):
    """A model and its processor. `model` is a name or a saved folder."""
    return build_model(model, records, **SMALL.get(model, {}) | settings)


def train(model, records, folder, denoiser="none", *, validation=None, arguments=None, **settings):
    network, processor = small_model(model, records, **settings)
    args = RelNoiseTrainingArguments(str(folder), denoiser=denoiser, **QUICK | (arguments or {}))
    trainer = RelNoiseTrainer(network, args, records, processor, validation)
    trainer.train()
    return trainer


def pair(text, head, tail, label=None, types=(None, None)):
    """A record of one pair. An entity is given by its span, or by a name, whose first occurrence is taken."""
    spans = [
        (text.index(each), text.index(each) + len(each)) if isinstance(each, str) else each for each in (head, tail)
    ]
    entities = [{"start": start, "end": end, "type": kind} for (start, end), kind in zip(spans, types, strict=True)]
    return {
        "text": text,
        "entities": entities,
        "relations": [{"head": 0, "tail": 1, "label": label}],
        "all_pairs": False,
    }


def bare(text):
    return {"text": text, "entities": [], "relations": [], "all_pairs": True}


def one_pair_each(records):
    """A record for each ordered pair of entities."""
    rows = []
    for record in records:
        labels = {(each["head"], each["tail"]): each["label"] for each in record["relations"]}
        for i, head in enumerate(record["entities"]):
            for j, tail in enumerate(record["entities"]):
                if i != j:
                    spans = (head["start"], head["end"]), (tail["start"], tail["end"])
                    rows.append(pair(record["text"], *spans, labels.get((i, j), "NA"), (head["type"], tail["type"])))
    return rows


def labels_of(rows):
    return np.array([row["relations"][0]["label"] for row in rows])


def corpus_of(rows):
    return Corpus.of_words(as_records(rows))


def scores(predictor, records):
    """[row, relation] probabilities of the given pairs, in the records' order, from any of the three models."""
    corpus = Corpus.read(Columns.of(records), predictor.processor)
    return predictor.scores(corpus)[corpus.rows.examples]


def layout_of(*lengths):
    return Ragged(torch.tensor(lengths))
