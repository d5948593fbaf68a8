"""The one Trainer, for every model and denoiser."""

import copy
from operator import itemgetter
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch.utils.data import DataLoader
from transformers import Trainer
from transformers.trainer_utils import TrainOutput

from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.splits import split_by_pair
from modeling_relnoise.denoising import Denoiser, Plan, build_denoiser
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.processing import RelNoiseProcessor
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.training import processes
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments, recipe_for
from modeling_relnoise.training.batches import RoundBatches
from modeling_relnoise.training.rounds import Rounds

PLAN_FILE = "plan.safetensors"


class RelNoiseTrainer(Trainer):
    """Trains in denoising rounds, and keeps the checkpoint and the threshold that do best on validation data.

    The datasets are records, or anything that `as_records` reads. Without `eval_dataset`, a tenth of the training data
    is held out by entity pair. `denoiser` takes an object in place of the name in `args`.
    """

    def __init__(
        self,
        model: RelNoisePreTrainedModel,
        args: RelNoiseTrainingArguments,
        train_dataset: Dataset | str | Path,
        processing_class: RelNoiseProcessor,
        eval_dataset: Dataset | str | Path | None = None,
        denoiser: Denoiser | None = None,
        **kwargs: Any,
    ) -> None:
        args, recipe = copy.copy(args), recipe_for(model.config)
        self.denoiser = denoiser or build_denoiser(args.denoiser, args.denoiser_settings or {})
        records = as_records(train_dataset)
        records, held_out = split_by_pair(records) if eval_dataset is None else (records, as_records(eval_dataset))
        self.corpus = processing_class.corpus(columns_of(records))
        self._check_labels(model)
        self.validation = LabelledSet(held_out, processing_class)
        self.denoiser.prepare(model, self.corpus)

        args.learning_rate = recipe.learning_rate if args.learning_rate is None else args.learning_rate
        args.per_device_train_batch_size = args.per_device_train_batch_size or recipe.batch_size
        self.batches = RoundBatches(
            model,
            processing_class,
            self.corpus,
            args.per_device_train_batch_size,
            args.negatives_per_positive,
            args.process_index,
            args.world_size,
        )
        args.num_train_epochs = args.num_train_epochs or recipe.rounds(len(self.batches) * args.world_size)
        self.rounds = Rounds(self.denoiser, self.batches)
        super().__init__(
            model, args, train_dataset=records, eval_dataset=held_out, processing_class=processing_class, **kwargs
        )
        self.add_callback(self.rounds)

    @property
    def plan(self) -> Plan:
        return self.rounds.plan

    def train(self, resume_from_checkpoint: str | bool | None = None, **kwargs: Any) -> TrainOutput:
        self.rounds.plan = Plan.as_given(self.corpus)
        output = super().train(resume_from_checkpoint, **kwargs)
        self.validation_metrics = self._score(self.validation, None)
        self.model.config.threshold = self.validation_metrics["threshold"]
        return output

    def evaluate(self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval") -> dict:
        """Scores the validation data at its best threshold, or other data at the model's own."""
        if eval_dataset is None:
            figures = self._score(self.validation, None)
        else:
            labelled = LabelledSet(as_records(eval_dataset), self.processing_class)
            figures = self._score(labelled, self.model.config.threshold)
        metrics = {f"{metric_key_prefix}_{name}": value for name, value in figures.items()}
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def get_train_dataloader(self) -> DataLoader:
        # The batches come made and sharded. A loader without its own generator would draw from the global one.
        return DataLoader(
            self.batches,
            collate_fn=itemgetter(0),
            num_workers=self.args.dataloader_num_workers,
            generator=torch.Generator(),
        )

    def num_examples(self, dataloader: DataLoader) -> int:
        return self.batches.units_per_round

    def floating_point_ops(self, inputs: Any) -> int:
        # The inherited estimate is for Transformers, and counts the parameters again at every step.
        return 0

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        if self.optimizer is None and self.model.config.backbone:
            optimizer = super().create_optimizer(*args, **kwargs)
            pretrained = set(self.model.embedder.parameters())
            for group in list(optimizer.param_groups):
                moved = [parameter for parameter in group["params"] if parameter in pretrained]
                group["params"] = [parameter for parameter in group["params"] if parameter not in pretrained]
                optimizer.add_param_group(group | {"params": moved, "lr": self.args.backbone_learning_rate})
        return super().create_optimizer(*args, **kwargs)

    def _score(self, labelled: LabelledSet, threshold: float | None) -> dict[str, float]:
        figures = labelled.evaluate(Predictor(self.model, self.processing_class), threshold).metrics
        return processes.agreed({name: value for name, value in figures.items() if value is not None})

    def _check_labels(self, model: RelNoisePreTrainedModel) -> None:
        self.corpus.require_labels()
        if self.corpus.relations != model.config.relations:
            raise InputError(
                "the model, the processor and the data differ in their labels; "
                "`build_model(name_or_saved_model, dataset)` makes a model and a processor that fit the data"
            )
        if not len(self.corpus.positives):
            raise InputError("the training data has no row labelled with a relation")

    def _determine_best_metric(self, metrics: dict[str, float], trial: Any) -> bool:
        # Validation labels are often as noisy as the training labels, and would favour a model that has not denoised.
        return self.rounds.denoising(self.state) and super()._determine_best_metric(metrics, trial)

    def _save_checkpoint(self, model: torch.nn.Module, trial: Any) -> None:
        if self.args.should_save:
            folder = Path(self._get_output_dir(trial), f"checkpoint-{self.state.global_step}")
            folder.mkdir(parents=True, exist_ok=True)
            self.plan.save(folder / PLAN_FILE)
        super()._save_checkpoint(model, trial)

    def _load_from_checkpoint(self, resume_from_checkpoint: str, model: torch.nn.Module | None = None) -> None:
        super()._load_from_checkpoint(resume_from_checkpoint, model)
        self.rounds.plan = Plan.load(Path(resume_from_checkpoint, PLAN_FILE))

    def _load_best_model(self) -> None:
        super()._load_best_model()
        self.rounds.plan = Plan.load(Path(self.state.best_model_checkpoint, PLAN_FILE))
