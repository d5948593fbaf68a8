"""The model card. It is made from the config, whose `card` entry holds what is known of the model's training."""

import inspect
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import torch
from transformers import PreTrainedModel

from modeling_relnoise.data.output import replacing

README = "README.md"
BESIDE_README = "MODEL_CARD.md"
THIS_FOLDER = "."

_SIGNATURE = "\n<!-- relnoise replaces this card until someone edits it: {:08x} -->\n"
_SENTENCE = "Ada Marsh was born in Leeds."


def add_to_card(model: PreTrainedModel, **sections: Mapping[str, Any]) -> None:
    """Adds to what the card says of the model's present weights. It is saved with the config.

    Args:
        model: a relnoise model.
        sections: `metadata` for the Hub, such as `license` and `language`; `results`, from the name of a dataset to
            its metrics; and `data`, `labels`, `recipe` and `denoising`, which the Trainer fills.

    Example:
        >>> add_to_card(model, results={"my test set": {"f1": 0.81}}, metadata={"license": "mit"})
        >>> "my test set" in model_card(model)
        True
    """
    facts = card_facts(model)
    merged = {name: facts.get(name, {}) | dict(entries) for name, entries in sections.items()}
    model.config.card = facts | merged | {"weights": _checksum(model)}


def card_facts(model: PreTrainedModel) -> dict[str, Any]:
    """Once the model has been trained further, only its metadata still holds."""
    facts = getattr(model.config, "card", {})
    return facts if facts.get("weights") == _checksum(model) else {"metadata": facts.get("metadata", {})}


def model_card(model: PreTrainedModel, name: str = THIS_FOLDER) -> str:
    """The model's card.

    Args:
        model: a relnoise model.
        name: the Hub id or folder that its usage snippet loads.

    Returns:
        Markdown, with the Hub's metadata in front.

    Example:
        >>> "# `my-model`" in model_card(model, "me/my-model")
        True
    """
    facts, config = card_facts(model), model.config
    title = config.model_type if name == THIS_FOLDER else name.rpartition("/")[2]
    # A saved config has sorted keys; sorting here too keeps the card the same after a reload.
    results = {dataset: dict(sorted(each.items())) for dataset, each in sorted(facts.get("results", {}).items())}
    measures = sorted({measure for metrics in results.values() for measure in metrics})
    scores = [[_literal(each), *(metrics.get(each) for metrics in results.values())] for each in measures]
    recipe = [map(_literal, setting) for setting in sorted(facts.get("recipe", {}).items())]
    counts = facts.get("labels", {})
    words = f"a {_literal(config.backbone['model_type'])} encoder" if config.backbone else "word vectors"
    summary = str(inspect.getdoc(type(model))).partition("\n")[0]
    sections = {
        "Usage": _usage(model, name),
        "Results": _table(["Measure", *map(_literal, results)], scores),
        "Labels": _table(["Relation", "Training pairs"], [[_literal(r), counts.get(r)] for r in config.relations]),
        "Entity types": ", ".join(map(_literal, config.entity_types)),
        "Training data": _table(["Data", "Count"], sorted(facts.get("data", {}).items())),
        "Denoising": _table(["Training rows", "Count"], sorted(facts.get("denoising", {}).items())),
        "Recipe": _table(["Setting", "Value"], recipe),
        "Limits": "\n".join(f"- {limit}" for limit in _limits(model)),
    }
    parts = [
        _front_matter(title, facts.get("metadata", {}), results),
        f"# {_literal(title)}",
        f"{summary} It is built on {words}, and was made with relnoise.",
        *(f"## {heading}\n\n{body}" for heading, body in sections.items() if body),
    ]
    return "\n\n".join(parts) + "\n"


def card_file(folder: Path) -> list[str]:
    """Where a card may go: README.md or, if that is someone's own, a file beside it; nowhere if both are."""
    for path in (folder / README, folder / BESIDE_README):
        if not path.exists() or _is_untouched(path.read_text(encoding="utf-8", errors="replace")):
            return [path.name]
    return []


def signed_card(model: PreTrainedModel, name: str = THIS_FOLDER) -> str:
    """The card, with a mark by which it is known to be unedited wherever it travels."""
    card = model_card(model, name)
    return card + _signature(card)


def write_card(model: PreTrainedModel, folder: Path) -> None:
    for name in card_file(folder):
        with replacing(folder / name) as file:
            file.write(signed_card(model).encode())


def _signature(card: str) -> str:
    return _SIGNATURE.format(crc32(card.encode()))


def _is_untouched(text: str) -> bool:
    card = text[: -len(_signature(""))]
    return text == card + _signature(card)


def _checksum(model: PreTrainedModel) -> int:
    # Rounded, so that loading in bfloat16 does not count as a change.
    rounded = model.classifier.weight.detach().to("cpu", torch.bfloat16)
    return crc32(rounded.float().numpy().tobytes())


def _front_matter(title: str, metadata: Mapping[str, Any], results: Mapping[str, Mapping[str, Any]]) -> str:
    given = metadata.get("tags", [])
    tags = ["relation-extraction", "relnoise", *([given] if isinstance(given, str) else given)]
    entries = {"library_name": "transformers", **metadata, "tags": list(dict.fromkeys(tags))}
    if results:
        entries["model-index"] = [{"name": title, "results": [_hub_result(*each) for each in results.items()]}]
    # JSON is YAML.
    return "\n".join(["---", *(f"{key}: {json.dumps(entries[key])}" for key in sorted(entries)), "---"])


def _hub_result(dataset: str, metrics: Mapping[str, float | None]) -> dict[str, Any]:
    measured = {name: value for name, value in metrics.items() if value is not None and name != "threshold"}
    return {
        "task": {"type": "relation-extraction"},
        "dataset": {"name": dataset, "type": dataset},
        "metrics": [{"type": name, "value": round(value, 4)} for name, value in measured.items()],
    }


def _usage(model: PreTrainedModel, name: str) -> str:
    pair = {"text": _SENTENCE, "head": "Ada Marsh", "tail": "Leeds"}
    query = pair if model.predictor_class.needs_entities else _SENTENCE
    remark = "  # this folder, or its Hub id" if name == THIS_FOLDER else ""
    return f"""```python
from transformers import pipeline

model = {json.dumps(name)}{remark}
extract = pipeline("relation-extraction", model=model, trust_remote_code=True)
print(extract({json.dumps(query)}))
```

After `import modeling_relnoise`, the installed code is used and `trust_remote_code` is not needed."""


def _limits(model: PreTrainedModel) -> Iterable[str]:
    reach = "one sentence or two" if model.config.across_sentences else "one sentence"
    yield f"It reads {reach} at a time, and knows only the relations above. Expect less on other kinds of text."
    yield f"A relation is reported when its score is over {model.config.threshold:.3f}."
    if model.config.calibration_offsets:
        yield "Scores are calibrated for pairs like those of the validation data, and so for its share of related ones."
    else:
        yield "Scores are not calibrated probabilities."
    yield "Validation data chooses the round and the threshold, and its labels may be as noisy as the training labels."
    if model.config.closed_set:
        yield "It is a closed-set classifier: it saw no unrelated pair, so it names one of its relations for any pair."
    if not model.predictor_class.needs_entities:
        nests = model.config.nested_entities
        yield "It finds no entity that " + ("crosses the edge of another." if nests else "overlaps another.")
    elif model.config.entity_types:
        yield "It does not find entities. Give their types where you know them."
    else:
        yield "It does not find entities."
    if model.processor and not model.processor.hash_buckets and not model.config.backbone:
        yield "Its vocabulary was made by release 0.2 or earlier, and lists the words that recur in its training text."


def _table(header: Sequence[str], rows: Sequence[Iterable[Any]]) -> str:
    lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def _cell(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else value or ""


def _literal(value: object) -> str:
    """Markdown that shows a user's text as it is, even in a table."""
    text = str(value)
    if re.fullmatch(r"[\w /.,:@()-]+", text):
        return f"`{text}`"
    return "".join(character if character.isalnum() else f"&#{ord(character)};" for character in text)
