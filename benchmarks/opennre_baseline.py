"""OpenNRE's PCNN with selective attention, run by its own code.

pip install --no-deps open-nre && pip install six nltk scikit-learn
"""

import contextlib
import io
import os
import tempfile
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
MAX_EPOCHS, PATIENCE = 16, 2


class OpenNRE:
    def __init__(self, rows: list[dict], word_vectors: Path) -> None:
        words, vectors = read_word_vectors(word_vectors)
        ids = {word: index for index, word in enumerate(words)}
        encoder = opennre.encoder.PCNNEncoder(ids, hidden_size=230, word2vec=vectors, dropout=0.5)
        relations = dict.fromkeys(["NA", *(row["relation"] for row in rows)])
        self.rows = rows
        self.model = opennre.model.BagAttention(encoder, len(relations), {r: i for i, r in enumerate(relations)})

    def training_rate(self, bags: int, steps: int) -> float:
        """Rows a second over `steps` steps of its own training loop."""
        framework = self._framework(self.rows[:1], bags, opt="sgd")
        loader, marks = framework.train_loader, []

        def timed_batches() -> Iterator[Any]:
            for batch in islice(loader, WARM_STEPS + steps + 1):
                marks.append((time.perf_counter(), int(batch[2].max())))
                yield batch
            raise TimeoutError

        framework.train_loader = timed_batches()
        _train(framework)
        times, sizes = zip(*marks[WARM_STEPS:], strict=True)
        return sum(sizes[:-1]) / (times[-1] - times[0])

    def best_auc(self, dev_rows: list[dict], bags: int) -> tuple[float, int, float]:
        """Its best AUC on the dev bags, and the epochs and seconds it took. Adam gets there sooner than its SGD."""
        known = [row | {"relation": "NA"} if row["relation"] not in self.model.rel2id else row for row in dev_rows]
        history: list[tuple[float, int, float]] = []
        start = time.perf_counter()
        framework = self._framework(known, bags, opt="adam", lr=1e-3)
        evaluate = framework.eval_model

        def watched(loader: Any) -> dict[str, float]:
            result = evaluate(loader)
            history.append((float(result["auc"]), len(history) + 1, time.perf_counter() - start))
            if len(history) - max(history)[1] >= PATIENCE:
                raise TimeoutError
            return result

        framework.eval_model = watched
        _train(framework)
        return max(history)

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

    def _framework(self, dev_rows: list[dict], bags: int, **training: Any) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            train, dev = Path(folder, "train.txt"), Path(folder, "dev.txt")
            for file, rows in ((train, self.rows), (dev, dev_rows)):
                # It reads each line with `eval`, which knows no JSON `null`.
                file.write_text("".join(f"{row!a}\n" for row in rows))
            return opennre.framework.BagRE(self.model, train, dev, None, os.devnull, bags, MAX_EPOCHS, **training)


def _train(framework: Any) -> None:
    """Its loop has no way to stop early but an exception."""
    with contextlib.suppress(TimeoutError), contextlib.redirect_stdout(io.StringIO()):
        framework.train_model()
