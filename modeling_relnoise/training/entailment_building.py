"""Makes an entailment model: of templates alone, or with the labels, types and best templates of a data set."""

from copy import copy
from typing import Any, cast

from torch import nn
from torch.nn import functional

from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.files import AnyPath
from modeling_relnoise.hub.defaults import DEFAULT_MODEL, is_off
from modeling_relnoise.hub.loading import best_device
from modeling_relnoise.models.claim_processing import EntailmentProcessor
from modeling_relnoise.models.modeling_entailment import UNTRAINED_SCALE, EntailmentForEntityPairClassification
from modeling_relnoise.models.names import canonical_label, keyword
from modeling_relnoise.models.schema import NO_RELATION, InputError, Wording
from modeling_relnoise.supervision.entailment import Entailment
from modeling_relnoise.supervision.teacher import Teacher, entailment_model
from modeling_relnoise.supervision.templates import worded
from modeling_relnoise.training.calibration import offsets_for


def zero_shot_model(
    backbone: str | None, wordings: dict[str, Wording], settings: dict[str, Any]
) -> tuple[EntailmentForEntityPairClassification, EntailmentProcessor]:
    if not wordings:
        raise InputError("an entailment model needs training data, --templates, or both")
    relations = [NO_RELATION, *(name for name in wordings if canonical_label(name) != NO_RELATION)]
    wordings = worded(relations[1:], wordings)
    declared = (name for each in wordings.values() for name in each.get("head_types", []) + each.get("tail_types", []))
    labels = {
        "id2label": dict(enumerate(relations)),
        "label2id": {name: index for index, name in enumerate(relations)},
        "entity_types": sorted(set(declared)),
        "problem_type": "multi_label_classification",
    }
    model = _with_labels(backbone, labels | {"calibration_scale": UNTRAINED_SCALE} | settings, {"templates": wordings})
    return model, cast(EntailmentProcessor, model.processor)


def fitted_model(
    backbone: AnyPath | None, corpus: Corpus, given: dict[str, Wording], settings: dict[str, Any], described: dict
) -> EntailmentForEntityPairClassification:
    """`backbone` may be a saved entailment model, whose relations come first in `settings`."""
    model = _with_labels(backbone, settings, described)
    model.predictor().processor.templates = _tried(model, corpus, given)
    return model


def _with_labels(
    backbone: AnyPath | None, settings: dict[str, Any], described: dict[str, Any]
) -> EntailmentForEntityPairClassification:
    if is_off(backbone or DEFAULT_MODEL):
        raise InputError("name the natural language inference model to build on, with --backbone")
    model = entailment_model(backbone or DEFAULT_MODEL)
    model.former_config = copy(model.config)
    known = model.classifier.weight.detach()
    model.config.update(offsets_for(model.config, len(settings["id2label"])) | settings)
    config, tokenizer = model.config, model.predictor().processor.tokenizer
    model.classifier.weight = nn.Parameter(functional.pad(known, (0, config.num_labels - len(known))))
    model.processor = EntailmentProcessor(
        tokenizer, config.relations, config.entity_types, config.multi_label, **described
    )
    return model


def _tried(
    model: EntailmentForEntityPairClassification, corpus: Corpus, given: dict[str, Wording]
) -> dict[str, Wording]:
    """The given templates the right way round, and the best guess for a relation that has none."""
    source = Entailment(Teacher(model.to(best_device())), given)
    source.try_templates(corpus)
    if source.excuse:
        raise InputError(f"the entailment model cannot be trained on this data, as {source.excuse}")
    wordings = worded(model.config.relations[1:], given)
    spelled = {keyword(name): name for name in wordings}
    for trial in source.trials:
        wordings[spelled[keyword(trial.relation)]]["templates"] = trial.best_templates
    return wordings
