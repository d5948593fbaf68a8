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

INPUTS = ("file", "path", "kb", "documents", "train_file", "validation_file", "test_file", "word_vectors", "templates")

DENOISER = "crossfit, dcre, arnor, rl, random, none, or your own as module:Class"
MODEL = "a saved model's folder or Hub id"
REVIEWS = "an audit sheet with verdicts, which nothing overrides; repeat it for each later audit, in order"
WORD_VECTORS = "GloVe or word2vec text, plain or gzipped"


def json_object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise argparse.ArgumentTypeError("""expected a JSON object, such as '{"dropout": 0.5}'""") from None


def denoiser(name: str) -> str:
    if ":" in name:
        # An installed command, unlike `python`, does not look in the working directory.
        sys.path.append(str(Path.cwd()))
    return name


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    words = parser.add_mutually_exclusive_group()
    words.add_argument("--word_vectors", help=WORD_VECTORS)
    words.add_argument("--backbone", help="a Hub encoder, in place of word vectors")
    parser.add_argument("--validation_file", help="default: a tenth of the training data, split by entity pair")
    parser.add_argument("--output_dir", required=True)


def add_entailment_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--entailment_model", help="a Hub NLI model, as further evidence on each label")
    parser.add_argument("--templates", help="a JSON file of sentences, with {head} and {tail}, for each relation")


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
    train.add_argument("--model", required=True, help=f"pcnn, bilstm, joint, or {MODEL} to fine-tune")
    data = train.add_mutually_exclusive_group(required=True)
    data.add_argument("--train_file")
    data.add_argument("--dataset", help="nyt10, nyt10m, a folder of splits, or a Hub data set")
    add_model_flags(train)
    train.add_argument("--denoiser", type=denoiser, help=DENOISER)
    train.add_argument("--model_settings", type=json_object, help="config and processor settings, as JSON")
    train.add_argument("--denoiser_settings", type=json_object, help="the denoiser's settings, as JSON")
    add_entailment_flags(train)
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
    add_entailment_flags(audit)
    audit.add_argument("--reviews", action="append", help=REVIEWS)
    audit.add_argument("--seed", type=int)
    audit.add_argument("--output_file", required=True, help=".jsonl, .csv or .html")

    label = command("label", "Make a training corpus by matching a knowledge base against documents.")
    label.add_argument("--kb", required=True, help="a CSV, TSV, Excel or Parquet table of head, relation and tail")
    label.add_argument("--documents", required=True, help="a folder of text files, a text file, or JSON Lines")
    label.add_argument("--output_dir", required=True)
    label.add_argument("--negatives_per_positive", type=float)
    label.add_argument("--seed", type=int)

    extract = command("extract", "Find facts in documents, with their evidence.")
    extract.add_argument("model", help=MODEL)
    extract.add_argument("path", help="a folder of text files, a text file, or JSON Lines")
    extract.add_argument("--kb", help="finds the entities for a pair model, and marks facts as known or new")
    extract.add_argument("--ner_model", help="a Hub model that finds the entities for a pair model")
    extract.add_argument("--output_file", required=True, help=".jsonl, .csv or .graphml")

    compare = command("compare", "Train every model with every denoiser and seed; write a table and PR curves.")
    compare.add_argument("--train_file", required=True)
    compare.add_argument("--test_file", required=True)
    add_model_flags(compare)
    compare.add_argument("--models", nargs="+", help="pcnn, bilstm or joint")
    compare.add_argument("--denoisers", nargs="+", type=denoiser, help=DENOISER)
    compare.add_argument("--seeds", nargs="+", type=int)

    for each in (train, predict, evaluate, audit, label, extract, compare):
        add_file_flags(each)
    for each in (train, evaluate, audit, compare):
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

    logging.basicConfig(format="%(message)s")
    logging.getLogger("modeling_relnoise").setLevel("INFO" if os.environ.get("RANK", "0") == "0" else "ERROR")
    if missing := [flags[each] for each in INPUTS if each in flags and not Path(flags[each]).exists()]:
        sys.exit(f"relnoise {name}: No such file or directory: {missing[0]!r}")
    try:
        run(name, flags)
    except KeyboardInterrupt:
        advice = "; add --resume_from_checkpoint true to go on from the last checkpoint" if name == "train" else ""
        print(f"relnoise {name}: interrupted{advice}", file=sys.stderr)
        sys.exit(130)


def run(name: str, flags: dict[str, Any]) -> None:
    from modeling_relnoise import InputError

    try:
        importlib.import_module(f"modeling_relnoise.commands.{name}").run(**flags)
    except (InputError, OSError) as error:
        sys.exit(f"relnoise {name}: {' '.join(str(error).split())}")


if __name__ == "__main__":
    main()
