"""A training corpus whose labels are a model's predictions, so that a slow model can teach a fast one."""

from collections.abc import Iterable, Iterator

import numpy as np
from datasets import DatasetDict

from modeling_relnoise.data.alignment.documents import Document
from modeling_relnoise.data.alignment.linking import Linker
from modeling_relnoise.data.alignment.sampling import Drawn, Labelled, LabelledBatch, sampled_corpus
from modeling_relnoise.extraction.predictions import Scored, check_open_set, read_by
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.schema import InputError


def label_by_model(
    model: Predictor, linker: Linker, documents: Iterable[Document], negatives_per_positive: float, seed: int
) -> tuple[DatasetDict, Drawn]:
    check_open_set(model)
    relations = np.array(model.config.relations, object)

    def label(batch: list[Scored]) -> LabelledBatch:
        return LabelledBatch.of(map(labelled, batch))

    def labelled(scored: Scored) -> Labelled:
        labels = [relations[stated].tolist() for stated in scored.scores > model.config.threshold]
        return Labelled(scored.document.source, scored.window, labels)

    def batches() -> Iterator[LabelledBatch]:
        related = False
        for batch in read_by(model, linker, documents, label):
            related = related or any(kind.related and not kind.across for kind in batch.kinds)
            yield batch
        if not related:
            raise InputError("the model reads no relation in the documents; check its templates, and the entities")

    return sampled_corpus(batches(), negatives_per_positive, seed)
