"""`relnoise demo`: label, train and extract on an invented world, where the wrong labels are known."""

import json
import tempfile
from pathlib import Path

from modeling_relnoise.commands import label, train
from modeling_relnoise.data.invented import Fact, World, write_world
from modeling_relnoise.extraction import extract_facts
from modeling_relnoise.models.schema import NO_RELATION, InputError

SHOWN = 4


def run(output_dir: str | None = None) -> None:
    if output_dir and any(Path(output_dir).glob("*")):
        raise InputError(f"{output_dir} is not empty")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(output_dir or scratch)
        world = write_world(folder)
        corpus, model, trail = (str(folder / name) for name in ("corpus", "model", "audit.jsonl"))
        print("1. relnoise label: match a table of facts against documents\n")
        label.run(str(world.documents), corpus, str(world.knowledge_base))
        print("\n2. relnoise train: learn from those labels, though many are wrong\n", flush=True)
        train.run(
            "pcnn",
            model,
            dataset=corpus,
            audit_file=trail,
            training_flags=["--num_train_epochs", "8"],
            entailment_model="none",
        )
        _show_corrections(world, trail)
        print("\n3. relnoise extract: reload the model, and find facts that the table lacks\n")
        _show_discoveries(world, model)


def _show_corrections(world: World, trail: str) -> None:
    rows = [json.loads(line) for line in Path(trail).read_bytes().splitlines()]
    for row in rows:
        row["truth"] = world.true_label(row["text"], row["h"]["name"], row["t"]["name"])
    wrong = [row for row in rows if row["relation"] != row["truth"]]
    corrected = [row for row in wrong if row["suggested"] == row["truth"]]
    spoiled = sum(row["suggested"] != row["relation"] == row["truth"] for row in rows)
    print(f"\nOf {len(rows):,} labels, {len(wrong)} were wrong. It corrected {len(corrected)} and spoiled {spoiled}.")
    removed = [row for row in corrected if row["truth"] == NO_RELATION]
    for row in removed[: SHOWN // 2] + [row for row in corrected if row["truth"] != NO_RELATION][: SHOWN // 2]:
        print(f"  {row['text']}\n    {row['h']['name']}, {row['t']['name']}: {row['relation']} -> {row['suggested']}")


def _show_discoveries(world: World, model: str) -> None:
    new = [fact for fact in extract_facts(model, world.documents, world.knowledge_base) if fact["status"] == "new"]
    stated = set(world.stated.values())
    right = sum(Fact(fact["head"], fact["relation"], fact["tail"]) in stated for fact in new)
    print(f"It found {len(new)} new facts, of which the documents do state {right}.")
    for fact in new[:SHOWN]:
        print(f"  {fact['head']}, {fact['relation']}, {fact['tail']} ({fact['score']:.2f})")
        print(f"    {fact['evidence'][0]['text']}")
