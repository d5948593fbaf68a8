"""The rows and columns of each accuracy table."""

from typing import Any, NamedTuple

GLOVE = "vectors/glove.6B.50d.subset.txt.gz"
PAPER = {"form": "paper"}
PENALTY = {"distance_penalty": 0.7}
BERT = {"backbone": "google-bert/bert-base-cased", "word_vectors": None, "dropout": 0.3}
NO_NAMES = {"name_weight": 0}
# The papers' methods are compared on models without the priors and the sampling that the default recipe adds.
PLAIN_SAMPLING = ("--balance", "0", "--derived_negatives", "0")
PLAIN_PAIRS = {"mask_entities": False, "hidden_classifier_size": 0, "distance_penalty": 0.0}
PLAIN = {"pcnn": PLAIN_PAIRS | {"name_weight": 0.4}, "bilstm": PLAIN_PAIRS | {"name_weight": 0.25}, "joint": {}}


class System(NamedTuple):
    name: str
    model: str
    denoiser: str = "none"
    model_settings: dict[str, Any] = {}  # noqa: RUF012
    denoiser_settings: dict[str, Any] | None = None
    plotted: bool = False
    verify: bool = False


class Table(NamedTuple):
    train_file: str
    validation_file: str | None
    columns: dict[str, str]
    systems: list[System]
    # With GloVe and plain settings, in place of the defaults.
    plain: bool = True
    corruption: float = 0
    templates: str | None = None


PRF = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
REJECTED = {"rejected": "Positives rejected"}
SEMEVAL = {"semeval_macro_f1": "Official macro F1"}
REDISTRIBUTION_ONLY, NO_BOOTSTRAP = {"beta": 0, "bootstrap": False}, {"bootstrap": False}

TABLES = {
    "default": Table(
        "nyt/train.jsonl.gz",
        None,
        {
            "f1": "Sentence F1",
            "macro_f1": "Macro F1",
            "human_auc": "Human AUC",
            "heldout_auc": "Held-out AUC",
            "calibration_error": "Calibration error",
        },
        [
            System("PCNN, no denoiser", "pcnn", plotted=True),
            System("PCNN + DCRE", "pcnn", "dcre", plotted=True),
            System(
                "PCNN + crossfit, offline", "pcnn", "crossfit", {"word_vectors": "none"}, {"entailment_model": "none"}
            ),
            System("PCNN + crossfit, the default", "pcnn", "crossfit", plotted=True),
            System("The default, with `--verify`", "pcnn", "crossfit", plotted=True, verify=True),
        ],
        plain=False,
    ),
    "chemprot": Table(
        "chemprot/train.jsonl.gz",
        None,
        {"accuracy": "Accuracy"},
        [
            System("pcnn + none", "pcnn"),
            System("pcnn + crossfit", "pcnn", "crossfit"),
            System("entailment + crossfit", "entailment", "crossfit"),
        ],
        plain=False,
        templates="chemprot/templates.json",
    ),
    "bags": Table(
        "nyt/train.jsonl.gz",
        "nyt/heldout_dev.jsonl.gz",
        {"heldout_auc": "Held-out AUC", "p@300": "P@300", "human_auc": "Human AUC", "f1": "Sentence F1", **REJECTED},
        [
            System("PCNN, no name scorer", "pcnn", "none", NO_NAMES, plotted=True),
            System("PCNN+ONE, no name scorer", "pcnn", "none", {"bag_pooling": "best", **NO_NAMES}),
            System("PCNN+AVG, no name scorer", "pcnn", "none", {"bag_pooling": "mean", **NO_NAMES}),
            System("PCNN+ATT, no name scorer", "pcnn", "none", {"bag_pooling": "attention", **NO_NAMES}, plotted=True),
            System("PCNN + DCRE as in the paper, no name scorer", "pcnn", "dcre", NO_NAMES, PAPER),
            System("PCNN", "pcnn", plotted=True),
            System("PCNN + random dropping", "pcnn", "random", {}, {"share": 0.15}),
            System("PCNN + distance penalty alone", "pcnn", "none", PENALTY),
            System("PCNN + DCRE, with that penalty", "pcnn", "dcre", PENALTY, plotted=True),
            System("PCNN + RL", "pcnn", "rl"),
        ],
    ),
    "sentences": Table(
        "nyt/train.jsonl.gz",
        "nyt/sentence_dev.jsonl.gz",
        PRF | REJECTED,
        [
            System("CNN", "pcnn", "none", {"piecewise": False}),
            System("PCNN", "pcnn"),
            System("BiLSTM", "bilstm", "none", {"pooling": "max"}),
            System("BiLSTM+ATT", "bilstm", plotted=True),
            System("+ redistribution", "bilstm", "arnor", {}, REDISTRIBUTION_ONLY),
            System("+ attention regularisation", "bilstm", "arnor", {}, NO_BOOTSTRAP),
            System("+ bootstrap: ARNOR", "bilstm", "arnor", plotted=True),
            System("ARNOR as in the paper", "bilstm", "arnor", {}, PAPER, plotted=True),
        ],
    ),
    "joint": Table(
        "nyt/joint_train.jsonl.gz",
        "nyt/joint_dev.jsonl.gz",
        {"distant_f1": "Distant F1", "precision": "Human P", "recall": "Human R", "f1": "Human F1", **REJECTED},
        [
            System("Bi-LSTM", "bilstm", "none", {"pooling": "max"}),
            System("Bi-LSTM-ATT", "bilstm"),
            System("Bi-LSTM-ATT-RL", "bilstm", "rl"),
            System("GCN", "joint", "none", {"graph": "gcn"}, plotted=True),
            System("GAT", "joint", "none", {"graph": "gat"}, plotted=True),
            System("GCN-RL", "joint", "rl", {"graph": "gcn"}, plotted=True),
            System("GCN-MHATT", "joint", plotted=True),
            System("GCN-MHATT-RL", "joint", "rl", plotted=True),
            System("GCN-MHATT-RL as in the paper", "joint", "rl", {}, PAPER),
        ],
    ),
    "semeval": Table(
        "semeval/TRAIN_FILE.TXT.gz",
        None,
        SEMEVAL,
        [System(f"{model} + {name}", model, name) for model in ("pcnn", "bilstm") for name in ("none", "crossfit")],
        plain=False,
    ),
    "corrupted_semeval": Table(
        "semeval/TRAIN_FILE.TXT.gz",
        None,
        SEMEVAL | REJECTED,
        [System(f"pcnn + {name}", "pcnn", name) for name in ("none", "random", "dcre", "rl", "crossfit")],
        plain=False,
        corruption=0.3,
    ),
    "conll04": Table(
        "conll04/train.json.gz",
        "conll04/dev.json.gz",
        {"entity_f1": "Entity F1", "strict_f1": "Strict relation F1", "token_f1": "The same, by token"},
        [System("joint", "joint"), System("joint, on BERT-base", "joint", "none", BERT)],
    ),
    "chinese": Table(
        "zh/train.csv.gz",
        "zh/valid.csv.gz",
        {"f1": "F1"},
        [System(f"pcnn + {name}", "pcnn", name) for name in ("none", "crossfit")],
        plain=False,
    ),
}
