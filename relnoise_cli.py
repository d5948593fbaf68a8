"""The `relnoise` command line.

It stands outside the package, whose import loads torch and transformers, so that help and usage errors come at once.
"""

import argparse
import importlib
import json
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

TO_GO_ON = {
    "train": "; add --resume_from_checkpoint true to go on from the last checkpoint",
    "extract": "; run it again to go on from the hidden journal beside the output",
}
INPUTS = (
    "file",
    "path",
    "kb",
    "entities",
    "documents",
    "train_file",
    "validation_file",
    "test_file",
    "templates",
    "gold",
)

# Under a launcher, the processes share out these commands' input. `train` joins up through its own arguments.
SHARED = ("audit", "label", "predict", "extract")

DENOISER = "crossfit, dcre, arnor, rl, random, none, or your own as module:Class"
DOCUMENTS = "a folder or a file of texts, plain or annotated with entities"
MODEL = "a saved model's folder or Hub id"
REVIEWS = "a sheet of verdicts, which settle their rows and teach the sources; of several, the later wins"
WORD_VECTORS = "a GloVe or word2vec text file, a Hub encoder to take them from, or none"


def json_object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise argparse.ArgumentTypeError("""expected a JSON object, such as '{"dropout": 0.5}'""") from None


def importable(name: str) -> str:
    if ":" in name:
        # An installed command, unlike `python`, does not look in the working directory.
        sys.path.append(str(Path.cwd()))
    return name


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    words = parser.add_mutually_exclusive_group()
    words.add_argument("--word_vectors", help=WORD_VECTORS)
    words.add_argument("--backbone", help="a Hub encoder, in place of word vectors; for entailment, an NLI model")
    parser.add_argument("--validation_file", help="default: a tenth of the training data, split by entity pair")
    parser.add_argument("--output_dir", required=True)


def add_entailment_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--entailment_model", help="a Hub NLI model in place of the default, or none to run offline")
    parser.add_argument("--templates", help="a JSON file with a sentence for each relation, using {head} and {tail}")


def add_source_flags(parser: argparse.ArgumentParser) -> None:
    add_entailment_flags(parser)
    parser.add_argument("--max_claims", type=int, help="the most claims that the entailment model reads")
    parser.add_argument(
        "--sources",
        nargs="+",
        type=importable,
        help="further evidence: column:NAME for another system's labels, or module:name for a rule or a Source",
    )


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be from 0 to 1, not {text}")
    return float(text)


def add_decision_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--verify",
        nargs="?",
        const=True,
        metavar="MODEL",
        help="check each candidate with an entailment model: yours, a Hub NLI model, or without a name the default",
    )
    parser.add_argument("--threshold", type=share, help="report relations that score over this; default: the model's")


def add_file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        action="append",
        metavar="[PATH=]NAME",
        help="of text files that are not UTF-8, such as windows-1252 or utf-16; with PATH, of that file or folder only",
    )
    parser.add_argument(
        "--skip_bad_rows", action="store_true", help="go on without faulty rows, and list them in a file"
    )
    overwrite = ["--overwrite"] if parser.prog.endswith("train") else ["--overwrite", "--overwrite_output_dir"]
    parser.add_argument(*overwrite, action="store_true", help="replace outputs that exist, whatever they hold")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("relnoise", description="Relation extraction from noisy labels.")
    parser.add_argument("--version", action="version", version=f"relnoise {version('relnoise')}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        # A flag that is left out takes its default from the command's `run`.
        options: dict[str, Any] = {"argument_default": argparse.SUPPRESS, "allow_abbrev": False}
        return commands.add_parser(name, help=summary, description=summary, **options)

    train = command("train", "Train a model, with denoising.")
    train.epilog = "Every flag of transformers.TrainingArguments is accepted too, such as --seed and --learning_rate."
    train.add_argument("--model", required=True, help=f"pcnn, bilstm, joint, entailment, or {MODEL} to fine-tune")
    data = train.add_mutually_exclusive_group()
    data.add_argument("--train_file")
    data.add_argument("--dataset", help="nyt10, nyt10m, a folder of splits, or a Hub data set")
    add_model_flags(train)
    train.add_argument("--denoiser", type=importable, help=DENOISER)
    train.add_argument("--preset", choices=["paper"], help="the model, its sampling and its denoiser as published")
    train.add_argument("--model_settings", type=json_object, help="config and processor settings, as JSON")
    train.add_argument("--denoiser_settings", type=json_object, help="the denoiser's settings, as JSON")
    add_source_flags(train)
    train.add_argument(
        "--target_precision", type=share, help="save the lowest threshold that gives this on --validation_file"
    )
    train.add_argument("--reviews", action="append", help=REVIEWS)
    train.add_argument("--audit_file", help="write what the denoiser did to each row: .jsonl, .csv or .html")

    predict = command("predict", "Write one line of predictions for each record.")
    predict.add_argument("model", help=MODEL)
    predict.add_argument("file")
    predict.add_argument("--output_file", required=True, help=".jsonl")

    evaluate = command("evaluate", "Print a model's scores on labelled records, as JSON.")
    evaluate.add_argument("model", help=MODEL)
    evaluate.add_argument("data", help="a file; or the test split of nyt10, nyt10m, a folder or a Hub data set")
    evaluate.add_argument("--output_dir", help="also write metrics.json and pr_curve.png here")

    audit = command("audit", "Give every label a noise score, a suggestion and a reason.")
    audit.add_argument("file")
    audit.add_argument("--train_file", help="more labelled data to learn from; it is not audited")
    audit.add_argument("--word_vectors", help=WORD_VECTORS)
    add_source_flags(audit)
    audit.add_argument("--reviews", action="append", help=REVIEWS)
    audit.add_argument("--corrected_file", help="also write the file itself, with the verdicts applied")
    audit.add_argument("--apply_suggestions", action="store_true", help="apply the suggested changes to it too")
    audit.add_argument("--seed", type=int)
    audit.add_argument("--output_file", required=True, help=".jsonl, .csv or .html")

    templates = command("templates", "Write a starter file of templates, or see how well yours separate their rows.")
    templates.add_argument("file")
    add_entailment_flags(templates)
    templates.add_argument("--output_file", help=".json; by default the templates are printed")

    label = command("label", "Make a training corpus from documents, by a knowledge base or a model.")
    teacher = label.add_mutually_exclusive_group(required=True)
    teacher.add_argument("--model", help=f"{MODEL}, whose predictions become the labels")
    teacher.add_argument("--kb", help="a CSV, TSV, Excel or Parquet table of head, relation and tail")
    label.add_argument("--documents", required=True, help=DOCUMENTS)
    label.add_argument("--templates", help="says which of the table's relations are symmetric")
    label.add_argument("--output_dir", required=True)
    label.add_argument("--negatives_per_positive", type=float)
    label.add_argument("--seed", type=int)

    extract = command("extract", "Find facts in documents, with their evidence.")
    extract.add_argument("model", help=MODEL)
    extract.add_argument("path", help=DOCUMENTS)
    extract.add_argument("--kb", help="its names are entities, and it marks facts as known or new")
    extract.add_argument("--per_document", action="store_true", help="a row for each document that states a fact")
    extract.add_argument("--gold", help="score against these true facts: a table, or annotated documents")
    extract.add_argument("--target_precision", type=share, help="take the lowest threshold that gives this on --gold")
    extract.add_argument(
        "--output_file", required=True, help=".jsonl, .csv, .graphml, .neo4j, .ttl, or .html to review"
    )

    compare = command("compare", "Train every model with every denoiser and seed; write a table and PR curves.")
    compare.add_argument("--train_file", required=True)
    compare.add_argument("--test_file", required=True)
    add_model_flags(compare)
    add_entailment_flags(compare)
    compare.add_argument("--models", nargs="+", help="pcnn, bilstm, joint or entailment")
    compare.add_argument("--denoisers", nargs="+", type=importable, help=DENOISER)
    compare.add_argument("--seeds", nargs="+", type=int)

    for each in (label, extract):
        each.add_argument("--entities", help="a table of the names to look for, with any of type, id and aliases")
        each.add_argument("--ner_model", help="a Hub model that finds the entities")
    for each in (predict, extract):
        add_decision_flags(each)
    for each in (train, predict, evaluate, audit, templates, label, extract, compare):
        add_file_flags(each)
    for each in (train, evaluate, audit, templates, compare):
        each.add_argument("--negative_label", help="the label that means no relation, if unusual; NA if none does")

    demo = command("demo", "Label, train and extract on a small invented world.")
    demo.add_argument("--output_dir")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = build_parser()
    namespace, others = parser.parse_known_args(argv)
    flags = vars(namespace)
    name = flags.pop("command")
    if name in ("train", "compare"):
        flags["training_flags"] = others
    elif others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")

    if name == "train" and flags["model"] != "entailment" and not flags.keys() & {"train_file", "dataset"}:
        parser.error("train needs --train_file or --dataset; only --model entailment can do without")

    logging.basicConfig(format="%(message)s")
    logging.getLogger("modeling_relnoise").setLevel("INFO" if os.environ.get("RANK", "0") == "0" else "ERROR")
    if missing := [flags[each] for each in INPUTS if each in flags and not Path(flags[each]).exists()]:
        sys.exit(f"relnoise {name}: No such file or directory: {missing[0]!r}")
    try:
        run(name, flags)
    except KeyboardInterrupt:
        print(f"relnoise {name}: interrupted{TO_GO_ON.get(name, '')}", file=sys.stderr)
        sys.exit(130)


def run(name: str, flags: dict[str, Any]) -> None:
    from modeling_relnoise import InputError, processes

    try:
        if name in SHARED:
            processes.join()
        importlib.import_module(f"modeling_relnoise.commands.{name}").run(**flags)
    except (InputError, OSError) as error:
        sys.exit(f"relnoise {name}: {' '.join(str(error).split())}")


if __name__ == "__main__":
    main()
