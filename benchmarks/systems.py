"""The rows and columns of each accuracy table."""

from typing import Any, NamedTuple

GLOVE = "vectors/glove.6B.50d.subset.txt.gz"
PAPER = {"preset": "paper"}
BERT = {"backbone": "google-bert/bert-base-cased"}
OFFLINE = {"entailment_model": "none"}


class System(NamedTuple):
    name: str
    model: str
    denoiser: str = "none"
    model_settings: dict[str, Any] = {}  # noqa: RUF012
    denoiser_settings: dict[str, Any] | None = None
    verify: bool = False


class Table(NamedTuple):
    train_file: str
    validation_file: str | None
    columns: dict[str, str]
    systems: list[System]
    # With the `paper` preset and GloVe, in place of the defaults.
    paper: bool = False
    # A file whose wrong labels are known. Its rows are trained on, and the denoiser's decisions on them are scored.
    judged_file: str | None = None
    templates: str | None = None
    # So many training rows are drawn, where all would take too long.
    sample: int | None = None


def pairings(model: str, *denoisers: str, random_share: float = 0.2) -> list[System]:
    settings = {"random": {"share": random_share}}
    return [System(f"{model} + {name}", model, name, {}, settings.get(name)) for name in ("none", *denoisers)]


PRF = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
REJECTED = {"rejected": "Positives rejected"}
DECISIONS = {"noise_precision": "Noise P", "noise_recall": "Noise R", "noise_f1": "Noise F1"}
BAGS = {"human_auc": "Human AUC", "heldout_auc": "Held-out AUC"}
DROPPING = System("pcnn + dcre, dropping in place of relabelling", "pcnn", "dcre", {}, {"noisy_weight": 0})
NO_BOOTSTRAP = System("bilstm + arnor, no bootstrap", "bilstm", "arnor", {}, {"bootstrap": False})
NYT, NOISE_TEST = "nyt/train.jsonl.gz", "nyt/noise_test.jsonl.gz"
JOINT = "nyt/joint_train.jsonl.gz", "nyt/joint_dev.jsonl.gz"

TABLES = {
    "default": Table(
        NYT,
        None,
        {"f1": "Sentence F1", "macro_f1": "Macro F1", **BAGS, "calibration_error": "Calibration error", **REJECTED},
        [
            *pairings("pcnn", "random", "dcre", "rl", "crossfit"),
            DROPPING,
            System("pcnn + dcre, no entailment model", "pcnn", "dcre", {}, OFFLINE),
            System("pcnn + crossfit, offline", "pcnn", "crossfit", {"word_vectors": "none"}, OFFLINE),
            System("pcnn + crossfit, with `--verify`", "pcnn", "crossfit", verify=True),
        ],
    ),
    "sentences": Table(
        NYT,
        None,
        PRF | BAGS | REJECTED,
        [
            *pairings("bilstm", "random", "arnor", "dcre", "rl", "crossfit"),
            NO_BOOTSTRAP,
            System("bilstm + arnor, no entailment model", "bilstm", "arnor", {}, OFFLINE),
        ],
    ),
    "joint": Table(
        *JOINT,
        PRF | {"distant_f1": "Distant F1"} | REJECTED,
        [
            *pairings("joint", "random", "rl", "crossfit"),
            System("joint + rl, no entailment model", "joint", "rl", {}, OFFLINE),
            System("joint + crossfit, with `--verify`", "joint", "crossfit", verify=True),
        ],
    ),
    "chemprot": Table(
        "chemprot/train.jsonl.gz",
        None,
        {"accuracy": "Accuracy"} | DECISIONS,
        [
            *pairings("pcnn", "random", "dcre", "rl", "crossfit", random_share=0.35),
            DROPPING,
            *pairings("bilstm", "random", "arnor", "dcre", "rl", "crossfit", random_share=0.35),
            NO_BOOTSTRAP,
            System("entailment + crossfit", "entailment", "crossfit"),
        ],
        judged_file="chemprot/train.jsonl.gz",
        templates="chemprot/templates.json",
    ),
    "semeval": Table(
        "semeval/TRAIN_FILE.TXT.gz",
        None,
        {"semeval_macro_f1": "Official macro F1"} | REJECTED,
        [*pairings("pcnn", "dcre", "rl", "crossfit"), *pairings("bilstm", "arnor", "dcre", "rl", "crossfit")],
    ),
    "chinese": Table("zh/train.csv.gz", "zh/valid.csv.gz", {"f1": "F1"}, pairings("pcnn", "dcre", "rl", "crossfit")),
    "conll04": Table(
        "conll04/train.json.gz",
        "conll04/dev.json.gz",
        {"entity_f1": "Entity F1", "strict_f1": "Strict relation F1", "token_f1": "The same, by token"},
        [
            *pairings("joint", "rl", "crossfit"),
            System("joint, on BERT-base", "joint", "none", BERT),
        ],
    ),
    "paper_dcre": Table(
        NYT,
        "nyt/heldout_dev.jsonl.gz",
        BAGS | {"p@300": "P@300"} | DECISIONS,
        [
            System("PCNN", "pcnn"),
            System("PCNN+ONE", "pcnn", "none", {"bag_pooling": "best"}),
            System("PCNN+AVG", "pcnn", "none", {"bag_pooling": "mean"}),
            System("PCNN+ATT", "pcnn", "none", {"bag_pooling": "attention"}),
            System("The noise detector alone", "pcnn", "dcre", {}, {"noisy_weight": 0}),
            System("DCRE", "pcnn", "dcre"),
        ],
        paper=True,
        judged_file=NOISE_TEST,
    ),
    "paper_arnor": Table(
        NYT,
        "nyt/sentence_dev.jsonl.gz",
        PRF | DECISIONS,
        [
            System("BiLSTM+ATT", "bilstm"),
            System("+ redistribution", "bilstm", "arnor", {}, {"beta": 0, "bootstrap": False}),
            System("+ attention regularisation", "bilstm", "arnor", {}, {"bootstrap": False}),
            System("+ bootstrap: ARNOR", "bilstm", "arnor"),
        ],
        paper=True,
        sample=24_000,
        judged_file=NOISE_TEST,
    ),
    "paper_rl": Table(
        *JOINT,
        PRF | {"distant_f1": "Distant F1"} | DECISIONS,
        [
            System("GCN", "joint", "none", {"graph": "gcn"}),
            System("GAT", "joint", "none", {"graph": "gat"}),
            System("GCN-RL", "joint", "rl", {"graph": "gcn"}),
            System("GCN-MHATT", "joint"),
            System("GCN-MHATT-RL", "joint", "rl"),
        ],
        paper=True,
        judged_file=NOISE_TEST,
    ),
}
