"""The one training loop: transformers' Trainer, over batches that come ready-made."""

import warnings
from operator import itemgetter
from typing import Any

import torch
from torch.utils.data import DataLoader
from transformers import (
    PreTrainedModel,
    PrinterCallback,
    Trainer,
    TrainingArguments,
)
from transformers.trainer_utils import TrainOutput

from modeling_relnoise.training.batches import RoundBatches


class BatchTrainer(Trainer):
    """Trains on `self.batches`, which a callback deals anew before each epoch."""

    batches: RoundBatches
    model_wrapped: torch.nn.Module

    def __init__(self, model: PreTrainedModel, args: TrainingArguments, **kwargs: Any) -> None:
        # The stock bars and logs go to standard output.
        args.disable_tqdm = True
        if args.ddp_find_unused_parameters is None and not model.config.backbone:
            args.ddp_find_unused_parameters = False
        super().__init__(model, args, **kwargs)
        self.remove_callback(PrinterCallback)

    def train(self, *args: Any, **kwargs: Any) -> TrainOutput:
        try:
            with warnings.catch_warnings():
                # accelerate has no other way to ask for it.
                warnings.filterwarnings("ignore", "`broadcast_buffers` is deprecated")
                return super().train(*args, **kwargs)
        finally:
            if self.model_wrapped is not self.model:
                # The distributed wrapper would keep its process group alive at exit.
                self.model_wrapped = self.model
                self.accelerator.free_memory()

    def get_train_dataloader(self) -> DataLoader:
        # The batches come sharded. A loader without its own generator would draw from the global one.
        workers = self.args.dataloader_num_workers
        return DataLoader(self.batches, collate_fn=itemgetter(0), num_workers=workers, generator=torch.Generator())

    def num_examples(self, dataloader: DataLoader) -> int:
        return self.batches.units_per_round

    def floating_point_ops(self, inputs: Any) -> int:
        # The inherited estimate is for Transformers, and counts the parameters again at every step.
        return 0

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        if self.optimizer is None and self.model.config.backbone:
            optimizer = super().create_optimizer(*args, **kwargs)
            pretrained = {each for name, each in self.model.named_parameters() if "backbone." in name}
            for group in list(optimizer.param_groups):
                moved = [parameter for parameter in group["params"] if parameter in pretrained]
                group["params"] = [parameter for parameter in group["params"] if parameter not in pretrained]
                optimizer.add_param_group(group | {"params": moved, "lr": self.args.backbone_learning_rate})
        return super().create_optimizer(*args, **kwargs)

    def _get_grad_norm(self, model: torch.nn.Module, grad_norm: torch.Tensor | None = None) -> torch.Tensor | None:
        # Private upstream. Without clipping, it would still make two passes over the gradients, for its log alone.
        return grad_norm
