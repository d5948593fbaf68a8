"""The one Trainer, for every model and denoiser."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import EvalPrediction, TrainerControl, TrainingArguments
from transformers.trainer_utils import HubStrategy, PredictionOutput, TrainOutput

from modeling_relnoise import processes
from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.corpus import Corpus
from modeling_relnoise.data.labels import labelled_records
from modeling_relnoise.data.reading import Data, as_records
from modeling_relnoise.data.splits import split_by_pair
from modeling_relnoise.denoising import Denoiser, build_denoiser
from modeling_relnoise.evaluation.metrics import best_threshold, warn_if_trivial
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.hub.export import check_room, write_errors
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.classifier import eligible_scores, probabilities, relation_loss
from modeling_relnoise.models.examples import Examples
from modeling_relnoise.models.modeling_pcnn import PCNNForEntityPairClassification
from modeling_relnoise.models.precision import quick_precision
from modeling_relnoise.models.processing import Batch, RelNoiseProcessor
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.supervision.plan import Plan
from modeling_relnoise.training import checkpoints, migration
from modeling_relnoise.training.arguments import own_arguments
from modeling_relnoise.training.batches import RoundBatches, Sampling
from modeling_relnoise.training.calibration import LEAST_FOR_TRIPLES, UNCALIBRATED, cautious_threshold, fit_calibration
from modeling_relnoise.training.card_facts import record_on_card
from modeling_relnoise.training.cuda_graphs import GraphedSteps
from modeling_relnoise.training.loop import BatchTrainer
from modeling_relnoise.training.mending import mended_labels
from modeling_relnoise.training.progress import Progress
from modeling_relnoise.training.publishing import Publishing
from modeling_relnoise.training.recipes import recipe_for
from modeling_relnoise.training.rehearsal import Rehearsal, absent_labels, keeps_calibration
from modeling_relnoise.training.rivalry_fitting import fit_rivalry
from modeling_relnoise.training.rounds import Rounds
from modeling_relnoise.training.run_identity import identify_run

logger = logging.getLogger(__name__)

NEEDS_HUMAN_LABELS = "target_precision needs labels that can be trusted: give a --validation_file of human ones"


class RelNoiseTrainer(Publishing, BatchTrainer):
    """Trains in denoising rounds, and keeps the weights and the threshold that do best on validation data.

    Making one leaves the model as it is. Only `train` changes it.

    Args:
        model: from `build_model` or `from_pretrained`.
        args: `RelNoiseTrainingArguments`, or plain `TrainingArguments`, whose default learning rate gives way to the
            model's own.
        train_dataset: anything that `as_records` reads.
        processing_class: by default the model's processor.
        eval_dataset: by default a tenth of the training data, held out by entity pair.
        denoiser: a `Denoiser`, in place of the name in `args`.
        kwargs: those of `transformers.Trainer`. `compute_metrics` is given each pair's final logits, and its class
            number or, if pairs may have several relations, its row of zeros and ones.

    Example:
        >>> model, processor = build_model("pcnn", "train.jsonl")
        >>> args = RelNoiseTrainingArguments("trained", denoiser="dcre", num_train_epochs=2)
        >>> trainer = RelNoiseTrainer(model, args, "train.jsonl")
        >>> _ = trainer.train()
        >>> trainer.save_model()
    """

    control: TrainerControl

    def __init__(
        self,
        model: RelNoisePreTrainedModel,
        args: TrainingArguments | None = None,
        train_dataset: Data | None = None,
        processing_class: RelNoiseProcessor | None = None,
        eval_dataset: Data | None = None,
        denoiser: Denoiser | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(denoiser, Denoiser | None):
            raise InputError(f"denoiser must be an object of a Denoiser class, such as DCRE(), not {denoiser!r}")
        if train_dataset is None:
            raise InputError("give a train_dataset; `relnoise evaluate` and the pipeline need no Trainer")
        if unused := [name for name in ("data_collator", "preprocess_logits_for_metrics") if kwargs.get(name)]:
            logger.warning("RelNoiseTrainer cuts its own batches, and does not use %s.", " or ".join(unused))
        recipe = self.recipe = recipe_for(model.config)
        args = own_arguments(args, recipe)
        self.denoiser = denoiser or build_denoiser(args.denoiser, args.denoiser_settings or {}, model.config.preset)
        self.denoiser.check(model)
        model.processor = self.processing_class = processing_class or model.predictor().processor
        if args.target_precision and eval_dataset is None:
            raise InputError(NEEDS_HUMAN_LABELS)
        records = self._labelled(train_dataset)
        records, held_out = split_by_pair(records) if eval_dataset is None else (records, self._labelled(eval_dataset))
        if recipe.most_validated and len(held_out) > recipe.most_validated:
            held_out = held_out.shuffle(seed=0, keep_in_memory=True).select(range(recipe.most_validated))
        self.validation_is_held_out = eval_dataset is None

        self.progress_bars = not args.disable_tqdm
        # Checkpoints hold the plan, which may quote the training text. They stay here, and `checkpoints` rotates them.
        args.hub_strategy = HubStrategy.END
        self.checkpoint_limit, args.save_total_limit = args.save_total_limit, None
        self._prepare_data(model, args, records, held_out)
        args.num_train_epochs = args.num_train_epochs or recipe.rounds(len(self.batches) * args.world_size)
        super().__init__(
            model, args, train_dataset=records, eval_dataset=held_out, processing_class=model.processor, **kwargs
        )
        self.validation_metrics: dict[str, float] = {}
        self._checkpoints: checkpoints.Checkpoints | None = None
        self._graphed: GraphedSteps | None = None
        self._rehearsal: Rehearsal | None = None

    @property
    def plan(self) -> Plan:
        return self.rounds.plan

    def train(self, resume_from_checkpoint: str | Path | bool | None = None, **kwargs: Any) -> TrainOutput:
        """Trains, then calibrates the scores and chooses the threshold.

        Args:
            resume_from_checkpoint: a checkpoint, or `True` for the last whole one in `output_dir`, if there is any.
            kwargs: those of `Trainer.train`.

        Returns:
            The steps, loss and speed. The figures on the validation data are in `validation_metrics`.
        """
        checkpoint = checkpoints.starting_point(self.args, resume_from_checkpoint)
        with processes.failing_together():
            check_room(Path(self.args.output_dir), type(self.model))
        kept = self._checkpoints = self._begin_run(checkpoint)
        callbacks = [self.rounds, kept, Progress(self.batches, "Training", self.progress_bars)]
        for callback in callbacks:
            self.add_callback(callback)
        try:
            with write_errors(self.args.output_dir):
                output = super().train(checkpoint and str(checkpoint), **kwargs)
        finally:
            self._checkpoints = self._graphed = self._rehearsal = None
            for callback in callbacks:
                self.remove_callback(callback)
        if kept.best:
            self.model.load_state_dict(kept.best.weights)
            self.rounds.plan = kept.best.plan
            logger.info("Keeping the weights of round %d.", self.plan.round + 1)
        self._end_run()
        return output

    def evaluate(self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval") -> dict:
        """Scores the validation data at its best threshold, or other data at the model's own.

        Args:
            eval_dataset: anything that `as_records` reads, or a dict of such data by name.
            ignore_keys: unused.
            metric_key_prefix: goes before each metric's name.

        Returns:
            The metrics, with the relation `loss` and those of `compute_metrics`.
        """
        if isinstance(eval_dataset, dict):
            parts = (self.evaluate(data, None, f"{metric_key_prefix}_{name}") for name, data in eval_dataset.items())
            return {name: value for part in parts for name, value in part.items()}
        labelled, threshold = self.validation, None
        if eval_dataset is not None:
            labelled = LabelledSet(self._labelled(eval_dataset), self.processing_class)
            threshold = self.model.config.threshold
        logits = self.model.predictor().logits(labelled.corpus)
        figures = {"loss": self._loss(labelled.corpus, logits)} | self._score(labelled, threshold, logits)
        figures |= self._users_metrics(labelled.corpus)
        metrics = {f"{metric_key_prefix}_{name}": value for name, value in figures.items()}
        self.log(metrics)
        if self._checkpoints:
            self._checkpoints.before_evaluation(self.args, self.state)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test") -> PredictionOutput:
        """Scores each given pair, in order.

        Args:
            test_dataset: anything that `as_records` reads, with labels or without.
            ignore_keys: unused.
            metric_key_prefix: goes before each metric's name.

        Returns:
            The final logits and, if every pair has a label, the labels and the metrics.
        """
        records = as_records(test_dataset, negative_label=self.processing_class.negative_label)
        corpus = self.model.predictor().prepare(columns_of(records))
        logits, labels = self._logits_and_labels(corpus)
        figures = {}
        if labels is not None:
            figures = self._score(LabelledSet(records, self.processing_class), self.model.config.threshold)
            figures |= self._users_metrics(corpus)
        return PredictionOutput(logits, labels, {f"{metric_key_prefix}_{name}": each for name, each in figures.items()})

    def save_model(self, output_dir: str | Path | None = None, _internal_call: bool = False) -> None:
        if self._checkpoints and _internal_call:
            self._checkpoints.before_save(Path(str(output_dir)), self.state)
        super().save_model(output_dir, _internal_call)

    def compute_loss(self, model: torch.nn.Module, inputs: Batch, *args: Any, **kwargs: Any) -> torch.Tensor:
        inputs = self._rehearsal.tempered(inputs) if self._rehearsal else inputs
        with quick_precision(self.args.device, self.recipe.bf16):
            loss = super().compute_loss(model, inputs, *args, **kwargs)
        return loss + self._rehearsal.loss(model, self.state.global_step) if self._rehearsal else loss

    def training_step(self, model: torch.nn.Module, inputs: Batch, *args: Any, **kwargs: Any) -> torch.Tensor:
        return self._graphed(inputs) if self._graphed else super().training_step(model, inputs, *args, **kwargs)

    def _clip_grad_norm(self, model: torch.nn.Module) -> torch.Tensor | None:
        # Private upstream. A CUDA graph has clipped already.
        return self._graphed.gradient_norm if self._graphed else super()._clip_grad_norm(model)

    def _labelled(self, data: Data) -> Dataset:
        negative_label = self.processing_class.negative_label
        return labelled_records(as_records(data, negative_label=negative_label, keep=self.denoiser.fields))

    def _prepare_data(self, model: RelNoisePreTrainedModel, args: Any, records: Dataset, held_out: Dataset) -> None:
        processor = self.processing_class
        self.corpus = Corpus.read(records, processor)
        self.corpus.require_labels()
        if self.corpus.relations != model.config.relations:
            raise InputError(
                "the model, the processor and the data differ in their labels; "
                "`build_model(name_or_saved_model, dataset)` makes a model and a processor that fit the data"
            )
        self.validation = LabelledSet(held_out, processor)
        for name, corpus in (("training", self.corpus), ("validation", self.validation.corpus)):
            if not len(corpus.positives):
                raise InputError(f"the {name} data has no row labelled with a relation")
        sampling = Sampling(
            args.negatives_per_positive, args.balance, args.derived_negatives, self.recipe.most_examples
        )
        size, place = args.per_device_train_batch_size, (args.process_index, args.world_size)
        self.batches = RoundBatches(model, processor, self.corpus, size, sampling, *place)
        self.rounds = Rounds(self.denoiser, self.batches)

    def _begin_run(self, checkpoint: Path | None) -> checkpoints.Checkpoints:
        model, args = self.model, self.args
        if checkpoint and checkpoints.format_of(checkpoint) == 1:
            # Its optimiser holds every weight, so none is frozen.
            migration.adopt_model(checkpoint, model, self.processing_class)
            # It drew its examples evenly, and a round must keep its length.
            args.balance = args.derived_negatives = 0.0
            self._prepare_data(model, args, self.train_dataset, self.eval_dataset)
        else:
            model.set_denoising_head(self.denoiser.head or model.config.denoising_head)
            model.freeze()
        self.denoiser.prepare(model, self.corpus)
        self.rounds.plan, self.validation_metrics = self.rounds.first_plan, {}

        run = identify_run(args, self.rounds, self.validation.corpus)
        processes.check_same_run(args, run)
        kept = checkpoints.Checkpoints(self.rounds, run, self.checkpoint_limit)
        if checkpoint:
            kept.restore(checkpoint)
        if self.is_world_process_zero():
            checkpoints.clear(Path(args.output_dir), up_to=checkpoint)
        processes.agree_on_buffers(model)
        if len(absent_labels(model, self.corpus)):
            self._rehearsal = Rehearsal(model, self.processing_class, self.corpus, args.seed)
        elif self._can_use_graphs():
            self._graphed = GraphedSteps(model, args.max_grad_norm)
        if not keeps_calibration(model, self.corpus):
            model.config.update(UNCALIBRATED)
        return kept

    def _end_run(self) -> None:
        if keeps_calibration(self.model, self.corpus):
            threshold, logits = self.model.config.threshold, self.model.predictor().logits(self.validation.corpus)
        else:
            threshold, logits = self._calibrate()
            if threshold and len(absent_labels(self.model, self.corpus)):
                # The relations that were not calibrated could not meet a stricter one.
                threshold = min(threshold, 0.5)
        self.model.learned_labels, self.model.former_config = self.model.config.num_labels, None
        if precision := self.args.target_precision:
            try:
                threshold = self.validation.threshold_for(precision, self.model.predictor(), logits)
            except InputError as error:
                logger.warning("The threshold is that of the best F1, as %s.", error)
        self.validation_metrics = self._score(self.validation, threshold, logits)
        warn_if_trivial(self.validation_metrics)
        self.model.config.threshold = self.validation_metrics["threshold"]
        if not self.validation_metrics["f1"]:
            logger.warning("The model finds nothing right in the validation data: it needs more rows, or more rounds.")
        record_on_card(self.args, self.rounds, self.validation.corpus, self.validation_metrics)
        self.validation_metrics |= self._users_metrics(self.validation.corpus)

    def _calibrate(self) -> tuple[float | None, np.ndarray]:
        """Gives the threshold, unless that is for extracted triples to choose, and the calibrated logits."""
        config, corpus, predictor = self.model.config, self.validation.corpus, self.model.predictor()
        noisy = self.validation_is_held_out or (corpus.is_labelled_by_pair and not self.args.target_precision)
        targets = corpus.labels
        if noisy:
            targets = mended_labels(self.denoiser, self.validation, self.train_dataset, self.corpus, self.args.seed)
        targets = targets[:, : config.num_labels]
        logits = predictor.logits(corpus)
        # Noisy labels miss more of a rare relation than of a common one, so they cannot set each one's level.
        fitted = fit_calibration(logits, targets, config.multi_label, self.corpus.labels.sum(axis=0) > 0, not noisy)
        config.calibration_scale, config.calibration_offsets = processes.agreed(fitted)
        logits = self.model.calibrated(torch.from_numpy(logits))
        if config.closed_set and not config.multi_label:
            return 0.0, logits.numpy()
        if predictor.needs_entities:
            rivalry = fit_rivalry(predictor, self.validation, self.train_dataset, targets)
            config.rivalry = processes.agreed(rivalry._asdict() if rivalry else {})
        elif not (noisy and config.distant_labels):
            return None, logits.numpy()
        eligible = eligible_scores(probabilities(logits, config.multi_label).numpy(), config.multi_label)
        scores, gold = eligible[:, 1:], targets[:, 1:] >= 0.5
        least = 0 if predictor.needs_entities else LEAST_FOR_TRIPLES
        return cautious_threshold(scores, gold, least) if noisy else best_threshold(scores, gold), logits.numpy()

    def _score(self, labelled: LabelledSet, threshold: float | None, logits: Any = None) -> dict[str, float]:
        figures = labelled.evaluate(self.model.predictor(), threshold, logits).metrics
        return processes.agreed({name: value for name, value in figures.items() if value is not None})

    def _loss(self, corpus: Corpus, logits: np.ndarray) -> float:
        targets = torch.from_numpy(corpus.labels[:, : logits.shape[1]]).float()
        return processes.agreed(
            relation_loss(torch.from_numpy(logits), targets, self.model.config.multi_label).mean().item()
        )

    def _users_metrics(self, corpus: Examples) -> dict[str, Any]:
        if not self.compute_metrics:
            return {}
        own = self.compute_metrics(EvalPrediction(*self._logits_and_labels(corpus)))
        return processes.agreed({name.removeprefix("eval_"): np.asarray(value).tolist() for name, value in own.items()})

    def _logits_and_labels(self, corpus: Examples) -> tuple[Any, Any]:
        examples = corpus.in_record_order
        labels = self.processing_class.labels(corpus, examples).get("labels")
        return self.model.predictor().logits(corpus)[examples], None if labels is None else labels.numpy()

    def _can_use_graphs(self) -> bool:
        args, model = self.args, self.model
        plain = args.world_size == args.gradient_accumulation_steps == 1 and self.accelerator.mixed_precision == "no"
        stock_loss = type(self).compute_loss is RelNoiseTrainer.compute_loss and self.compute_loss_func is None
        static = isinstance(model, PCNNForEntityPairClassification) and not model.config.backbone
        wanted = args.cuda_graphs and args.device.type == "cuda" and not args.torch_compile
        return wanted and plain and stock_loss and static
