"""`relnoise train` and `predict` at the size of NYT-10 and ten times that. The rows are for timing only."""

import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from protocols import data_file, raw_rows
from systems import GLOVE
from timing import TRAIN, Row

from modeling_relnoise.data.writing import write_jsonl

SIZES = (520_000, 5_000_000)
# A child's peak starts at its parent's size, so a small process stands between.
WITH_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def varied_rows() -> Iterator[dict]:
    """Copy after copy of the slice, each with its names shuffled. Two random words make every sentence distinct."""
    rows, rng = raw_rows(TRAIN), random.Random(0)
    names = sorted({row[role]["name"] for row in rows for role in "ht"})
    words = sorted({word for row in rows[:5000] for word in row["text"].split()})
    for copy in count():
        renamed = dict(zip(names, rng.sample(names, len(names)), strict=True))
        for row in rows:
            text, done, varied = "", 0, {"relation": row["relation"]}
            for role in sorted("ht", key=lambda role: row[role]["pos"]):
                (start, end), name = row[role]["pos"], renamed[row[role]["name"]]
                text += row["text"][done:start] + name
                place = [len(text) - len(name), len(text)]
                varied[role], done = row[role] | {"name": name, "id": f"{row[role]['id']}.{copy}", "pos": place}, end
            yield varied | {"text": " ".join([text + row["text"][done:], *rng.sample(words, 2)])}


def run_command(*arguments: object) -> tuple[list[float], float, float]:
    """When each round began, and the seconds and gigabytes that the command took."""
    command = [sys.executable, "-c", WITH_PEAK_MEMORY, sys.executable, "-m", "relnoise_cli", *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        lines = [(time.perf_counter() - start, line) for line in process.stdout or ()]
    if process.returncode:
        raise RuntimeError("".join(line for _, line in lines))
    total, kibibytes = lines[-1]
    return [moment for moment, line in lines if re.match(r"Round \d", line)], total, int(kibibytes) * 1024 / 1e9


def measure(sizes: tuple[int, ...] = SIZES) -> Iterator[Row]:
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            file, model = Path(folder, "rows.jsonl"), Path(folder, "model")
            write_jsonl(islice(varied_rows(), size), file)
            train = ["train", "--model=pcnn", f"--word_vectors={data_file(GLOVE)}", "--train_file", file]
            one_step = ["--denoiser=none", "--max_steps=1", "--output_dir", Path(folder, "one-step")]
            (first,), _, memory = run_command(*train, *one_step)
            yield Row(f"{size:,} rows, no denoiser: before the first round", f"{first:.0f} s, {memory:.1f} GB")
            if size == sizes[0]:
                (first, second), total, memory = run_command(*train, "--num_train_epochs=2", "--output_dir", model)
                yield Row(f"{size:,} rows, crossfit: before the first round", f"{first:.0f} s")
                yield Row(f"{size:,} rows, crossfit: a round, with its validation", f"{second - first:.0f} s")
                yield Row(f"{size:,} rows, crossfit: two rounds, whole command", f"{total:.0f} s, {memory:.1f} GB")
                _, total, memory = run_command("predict", model, file, "--output_file", Path(folder, "out.jsonl"))
                yield Row(f"{size:,} rows, `predict`: whole command", f"{total:.0f} s, {memory:.1f} GB")
