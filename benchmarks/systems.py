"""The rows and columns of each accuracy table."""

from typing import Any, NamedTuple

GLOVE = "vectors/glove.6B.50d.subset.txt.gz"
PAPER = {"form": "paper"}
ENTAILMENT: dict[str, Any] = {"entailment_model": "cross-encoder/nli-deberta-v3-xsmall"}
PENALTY, UNCHANGED = {"distance_penalty": 0.7}, {"doubt": 0, "certainty": 1}
BERT = {"backbone": "google-bert/bert-base-cased", "word_vectors": None, "dropout": 0.3}
NO_NAMES = {"name_weight": 0}


class System(NamedTuple):
    name: str
    model: str
    denoiser: str = "none"
    model_settings: dict[str, Any] = {}  # noqa: RUF012
    denoiser_settings: dict[str, Any] | None = None
    plotted: bool = False


class Table(NamedTuple):
    train_file: str
    validation_file: str | None
    columns: dict[str, str]
    systems: list[System]
    word_vectors: str | None = GLOVE
    corruption: float = 0


PRF = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
REJECTED = {"rejected": "Positives rejected"}
SEMEVAL = {"semeval_macro_f1": "Official macro F1"}
REDISTRIBUTION_ONLY, NO_BOOTSTRAP = {"beta": 0, "bootstrap": False}, {"bootstrap": False}

TABLES = {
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
            System("PCNN + DCRE", "pcnn", "dcre", plotted=True),
            System("PCNN + RL", "pcnn", "rl"),
            System("PCNN + crossfit, labels unchanged, penalty 0.7", "pcnn", "crossfit", PENALTY, UNCHANGED),
            System("PCNN + crossfit", "pcnn", "crossfit", plotted=True),
            System("PCNN + crossfit + entailment", "pcnn", "crossfit", {}, ENTAILMENT, plotted=True),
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
            System("BiLSTM+ATT + crossfit", "bilstm", "crossfit"),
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
    ),
    "corrupted_semeval": Table(
        "semeval/TRAIN_FILE.TXT.gz",
        None,
        SEMEVAL | REJECTED,
        [System(f"bilstm + {name}", "bilstm", name) for name in ("none", "random", "dcre", "arnor", "rl", "crossfit")],
        corruption=0.3,
    ),
    "conll04": Table(
        "conll04/train.json.gz",
        "conll04/dev.json.gz",
        {"entity_f1": "Entity F1", "strict_f1": "Strict relation F1", "token_f1": "The same, by token"},
        [System("joint", "joint"), System("joint, on BERT-base", "joint", "none", BERT)],
    ),
    "chinese": Table(
        "zh/train.csv.gz", "zh/valid.csv.gz", {"f1": "F1"}, [System("pcnn + crossfit", "pcnn", "crossfit")], None
    ),
}
