"""The one Trainer, for every model and denoiser."""

import copy
import logging
import warnings
from functools import cache, cached_property
from math import nan
from operator import itemgetter
from pathlib import Path
from typing import Any, cast

import accelerate.optimizer
import torch
from datasets import Dataset
from torch.utils.data import DataLoader
from transformers import PrinterCallback, TrainerControl
from transformers.trainer_utils import HubStrategy, PredictionOutput, TrainOutput

from modeling_relnoise.data.columns import columns_of
from modeling_relnoise.data.reading import as_records
from modeling_relnoise.data.splits import split_by_pair
from modeling_relnoise.denoising import Denoiser, Plan, build_denoiser
from modeling_relnoise.evaluation.scoring import LabelledSet
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.pair_models import PCNNModel
from modeling_relnoise.models.prediction import Predictor
from modeling_relnoise.models.processing import Batch, RelNoiseProcessor
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.training import checkpoints, processes
from modeling_relnoise.training.arguments import RelNoiseTrainingArguments, recipe_for
from modeling_relnoise.training.batches import RoundBatches
from modeling_relnoise.training.cuda_graphs import GraphedSteps
from modeling_relnoise.training.progress import Progress
from modeling_relnoise.training.publishing import Publishing
from modeling_relnoise.training.rounds import Rounds
from modeling_relnoise.training.summary import identify_run, record_on_card

logger = logging.getLogger(__name__)

# Otherwise accelerate searches the import path twice at every step, which a small model feels.
accelerate.optimizer.is_lomo_available = cache(accelerate.optimizer.is_lomo_available)


class RelNoiseTrainer(Publishing):
    """Trains in denoising rounds, and keeps the weights and the threshold that do best on validation data.

    The datasets are records, or anything that `as_records` reads. Without `eval_dataset`, a tenth of the training data
    is held out by entity pair. `denoiser` takes an object in place of the name in `args`.
    """

    control: TrainerControl
    model_wrapped: torch.nn.Module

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
        if not isinstance(denoiser, Denoiser | None):
            raise InputError(f"denoiser must be an object of a Denoiser class, such as DCRE(), not {denoiser!r}")
        self.denoiser = denoiser or build_denoiser(
            args.denoiser or recipe.denoiser, cast(dict, args.denoiser_settings or {})
        )
        records = as_records(train_dataset)
        records, held_out = split_by_pair(records) if eval_dataset is None else (records, as_records(eval_dataset))
        self.corpus = processing_class.corpus(columns_of(records))
        self._check_labels(model)
        self.validation = LabelledSet(held_out, processing_class)
        if not len(self.validation.corpus.positives):
            raise InputError("the validation data has no row labelled with a relation")
        self.denoiser.prepare(model, self.corpus)

        args.learning_rate = recipe.learning_rate if args.learning_rate is None else args.learning_rate
        args.weight_decay = recipe.weight_decay if args.weight_decay is None else args.weight_decay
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
        self.best: checkpoints.Best | None = None
        self.validation_metrics: dict[str, float] = {}
        self._graphed: GraphedSteps | None = None
        model.processor = processing_class

        progress, args.disable_tqdm = Progress(self.rounds, bars=not args.disable_tqdm), True
        # Checkpoints hold the plan, which may quote the training text. They stay here, and `checkpoints` rotates them.
        args.hub_strategy = HubStrategy.END
        self.checkpoint_limit, args.save_total_limit = args.save_total_limit, None
        if args.ddp_find_unused_parameters is None and not model.config.backbone:
            args.ddp_find_unused_parameters = False
        super().__init__(
            model, args, train_dataset=records, eval_dataset=held_out, processing_class=processing_class, **kwargs
        )
        self.remove_callback(PrinterCallback)
        self.add_callback(self.rounds)
        self.add_callback(progress)

    @property
    def plan(self) -> Plan:
        return self.rounds.plan

    @cached_property
    def run(self) -> dict[str, Any]:
        return identify_run(self.args, self.rounds, self.validation.corpus)

    def train(self, resume_from_checkpoint: str | Path | bool | None = None, **kwargs: Any) -> TrainOutput:
        """With `True`, resumes from the last whole checkpoint in `output_dir`, or starts if there is none yet."""
        checkpoint = checkpoints.starting_point(self.args, resume_from_checkpoint)
        self._check_devices()
        self._graphed = GraphedSteps(self.model, self.args.max_grad_norm) if self._can_use_graphs() else None
        self.validation_metrics = {}
        first_plan = self.rounds.first_plan
        self.rounds.plan, self.best = checkpoints.restore(checkpoint, self.run) if checkpoint else (first_plan, None)
        if self.is_world_process_zero():
            checkpoints.clear(Path(self.args.output_dir), up_to=checkpoint)
        processes.agree_on_buffers(self.model)
        try:
            with warnings.catch_warnings():
                # accelerate has no other way to ask for it.
                warnings.filterwarnings("ignore", "`broadcast_buffers` is deprecated")
                output = super().train(checkpoint and str(checkpoint), **kwargs)
        finally:
            self._graphed = None
            if self.model_wrapped is not self.model:
                # The distributed wrapper would keep its process group alive at exit.
                self.model_wrapped = self.model
                self.accelerator.free_memory()
        if self.best:
            self.model.load_state_dict(self.best.weights)
            self.rounds.plan, self.best = self.best.plan, None
            logger.info("Keeping the weights of round %d.", self.plan.round + 1)
        self.validation_metrics = self._score(self.validation, None)
        self.model.config.threshold = self.validation_metrics["threshold"]
        if not self.validation_metrics["f1"]:
            logger.warning("The model finds nothing right in the validation data: it needs more rows, or more rounds.")
        record_on_card(self.args, self.rounds, self.validation.corpus, self.validation_metrics)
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

    def predict(self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test") -> PredictionOutput:
        """`predictions` are those of `relnoise predict`, one for each record. `evaluate(dataset)` gives metrics."""
        predictions = Predictor(self.model, self.processing_class).predict_columns(columns_of(as_records(test_dataset)))
        return PredictionOutput(list(predictions), label_ids=None, metrics={})

    def training_step(self, model: torch.nn.Module, inputs: Batch, *args: Any, **kwargs: Any) -> torch.Tensor:
        return self._graphed(inputs) if self._graphed else super().training_step(model, inputs, *args, **kwargs)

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

    def _check_devices(self) -> None:
        if self.args.world_size > 1:
            if processes.gathered(self.run) != [self.run] * self.args.world_size:
                raise InputError("the processes of this run differ in their data or settings")
        elif not self.args.use_cpu and (count := torch.accelerator.device_count()) > 1:
            logger.warning("Training on one of %d GPUs. To use all: torchrun --nproc_per_node %d", count, count)

    def _can_use_graphs(self) -> bool:
        args = self.args
        plain = args.world_size == args.gradient_accumulation_steps == 1 and self.accelerator.mixed_precision == "no"
        stock_loss = type(self).compute_loss is RelNoiseTrainer.compute_loss and self.compute_loss_func is None
        static = isinstance(self.model, PCNNModel) and not (self.model.config.backbone or args.torch_compile)
        return args.cuda_graphs and args.device.type == "cuda" and plain and stock_loss and static

    def _clip_grad_norm(self, model: torch.nn.Module) -> torch.Tensor | None:
        return self._graphed.gradient_norm if self._graphed else super()._clip_grad_norm(model)

    def _get_grad_norm(self, model: torch.nn.Module, grad_norm: torch.Tensor | None = None) -> torch.Tensor | None:
        # Without clipping, the stock Trainer would still make two passes over the gradients, for its log alone.
        return grad_norm

    def _determine_best_metric(self, metrics: dict[str, float], trial: Any) -> bool:
        # Validation labels are often as noisy as the training labels, and would favour a model that has not denoised.
        improved = self.rounds.denoising(self.state) and super()._determine_best_metric(metrics, trial)
        key = "eval_" + str(self.args.metric_for_best_model).removeprefix("eval_")
        # On easy data the metric soon reaches its ceiling, and the later model is the surer one.
        tied = metrics.get(key, nan) == self.state.best_metric
        if (improved or tied) and self.args.load_best_model_at_end:
            self.best = checkpoints.Best.of(self.model, self.plan)
        # Otherwise the stock Trainer would look for the best model on disk.
        self.state.best_global_step = None
        return improved

    def _save_checkpoint(self, model: torch.nn.Module, trial: Any) -> None:
        folder = Path(self.args.output_dir, f"checkpoint-{self.state.global_step}")
        if self.is_world_process_zero():
            checkpoints.begin(folder, self.plan, self.best)
        super()._save_checkpoint(model, trial)
        # Each process writes its own random state.
        processes.wait_for_all()
        if self.is_world_process_zero():
            checkpoints.finish(folder, self.run, self.checkpoint_limit)
