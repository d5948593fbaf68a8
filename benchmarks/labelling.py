"""Speed and memory of `relnoise label` with a million facts, and of `relnoise extract`, at 1x and 10x the documents."""

import argparse
import random
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path

from modeling_relnoise.data.alignment import label_documents
from modeling_relnoise.data.alignment.knowledge_base import KnowledgeBase
from modeling_relnoise.data.invented import write_world
from modeling_relnoise.extraction import extract_facts

FILLER = "the board said on Friday that it would review the plan after talks with officials from several regions"


def write_corpus(folder: Path, facts: int, sentences: int) -> None:
    """Facts on half as many names. Each sentence has 25 words and three names, and one in four holds a fact."""
    rng = random.Random(0)
    syllables = ["".join(letters) for letters in product("bdfgklmnprstvz", "aeiou")]
    words = ["".join(rng.choices(syllables, k=3)).title() for _ in range(20_000)]
    names = [" ".join(rng.sample(words, 2)) for _ in range(facts // 2)]
    pairs = [rng.sample(names, 2) for _ in range(facts)]
    rows = (f"{head},relation_{rng.randrange(50)},{tail}\n" for head, tail in pairs)
    (folder / "facts.csv").write_text("head,relation,tail\n" + "".join(rows))
    with (folder / "documents.txt").open("w") as file:
        for number in range(1, sentences + 1):
            head, tail = rng.choice(pairs) if number % 4 == 0 else rng.sample(names, 2)
            file.write(f"{head} and {tail} heard {FILLER}, {rng.choice(names)}." + (" " if number % 5 else "\n\n"))


def labelling(folder: Path) -> Callable[[], object]:
    started = time.process_time()
    kb = KnowledgeBase(folder / "facts.csv")
    kb.matcher.find("")
    print(f"  loading the facts: {time.process_time() - started:.1f} s, {peak_megabytes():,} MB")
    return partial(label_documents, kb, folder / "documents.txt")


def extraction(model: str, folder: Path) -> Callable[[], object]:
    return partial(extract_facts, model, folder / "documents", folder / "facts.csv")


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def measure(name: str, sentences: int, prepare: Callable[[], Callable[[], object]]) -> None:
    work = prepare()
    started = time.process_time()
    work()
    seconds = time.process_time() - started
    print(f"{name}, {sentences:,} sentences: {seconds:.1f} s, {sentences / seconds:,.0f}/s, {peak_megabytes():,} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=1_000_000)
    parser.add_argument("--sentences", type=int, default=50_000)
    parser.add_argument("--model", help="a model trained on the demo's world; without it, extract is not measured")
    options = parser.parse_args()
    # A new process for each step keeps the peaks of memory apart. Times are processor time.
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    for sentences in (options.sentences, 10 * options.sentences):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            pool.submit(write_corpus, folder, options.facts, sentences).result()
            pool.submit(measure, "label", sentences, partial(labelling, folder)).result()
            if options.model:
                pool.submit(write_world, folder, sentences // 5).result()
                pool.submit(measure, "extract", sentences // 5, partial(extraction, options.model, folder)).result()


if __name__ == "__main__":
    main()
