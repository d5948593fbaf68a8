"""OpenNRE's PCNN with selective attention, run by its own code.

pip install --no-deps open-nre && pip install six nltk scikit-learn
"""

import contextlib
import io
import json
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from modeling_relnoise.data.vectors import read_word_vectors

# OpenNRE uses two aliases that NumPy has removed.
vars(np).update(int=int, float=float)

import opennre  # noqa: E402

WARM_STEPS = 3


class OpenNRE:
    def __init__(self, rows: list[dict], word_vectors: Path) -> None:
        words, vectors = read_word_vectors(word_vectors)
        ids = {word: index for index, word in enumerate(words)}
        encoder = opennre.encoder.PCNNEncoder(ids, hidden_size=230, word2vec=vectors, dropout=0.5)
        relations = dict.fromkeys(["NA", *(row["relation"] for row in rows)])
        self.rows = rows
        self.model = opennre.model.BagAttention(encoder, len(relations), {r: i for i, r in enumerate(relations)})

    def training_rate(self, folder: Path, bags: int, steps: int) -> float:
        """Rows a second over `steps` steps of its own training loop."""
        file = folder / "opennre.txt"
        file.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        framework = opennre.framework.BagRE(self.model, str(file), None, None, None, bags, max_epoch=1, opt="sgd")
        loader, marks = framework.train_loader, []

        def timed_batches() -> Iterator[Any]:
            for batch in islice(loader, WARM_STEPS + steps + 1):
                marks.append((time.perf_counter(), int(batch[2].max())))
                yield batch
            raise TimeoutError

        framework.train_loader = timed_batches()
        with contextlib.suppress(TimeoutError), contextlib.redirect_stdout(io.StringIO()):
            framework.train_model()
        times, sizes = zip(*marks[WARM_STEPS:], strict=True)
        return sum(sizes[:-1]) / (times[-1] - times[0])

    def inference_rate(self, count: int) -> float:
        """Rows a second, with one `infer` call for each."""
        encoder = self.model.sentence_encoder
        model = opennre.model.SoftmaxNN(encoder, self.model.num_class, self.model.rel2id)
        model.to(next(encoder.parameters()).device)
        with torch.no_grad():
            model.infer(self.rows[0])
            start = time.perf_counter()
            for row in self.rows[:count]:
                model.infer(row)
        return count / (time.perf_counter() - start)
