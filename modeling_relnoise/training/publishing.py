"""How the Trainer saves and shares a finished model."""

from pathlib import Path
from typing import Any

from transformers import Trainer

from modeling_relnoise.models.card import add_to_card, write_card
from modeling_relnoise.training import checkpoints

# The stock Trainer's names for card entries, and the Hub's.
_HUB_KEYS = {"finetuned_from": "base_model", "dataset": "datasets", "dataset_tags": "datasets"}


class Publishing(Trainer):
    """Replaces the stock methods, which pickle the arguments, rewrite README.md and upload most of `output_dir`."""

    # Empty until training has finished.
    validation_metrics: dict[str, float]

    def save_model(self, output_dir: str | Path | None = None, _internal_call: bool = False) -> None:
        """Writes a complete repository. Once `output_dir` has the finished model, its checkpoints are deleted."""
        folder = Path(output_dir or self.args.output_dir)
        self.model.save_pretrained(folder)
        finished = self.validation_metrics and folder.resolve() == Path(self.args.output_dir).resolve()
        if finished and not self.args.keep_checkpoints and self.is_world_process_zero():
            checkpoints.clear(folder)
        if self.args.push_to_hub and not _internal_call:
            self._upload("End of training")

    def push_to_hub(
        self,
        commit_message: str | None = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **metadata: Any,
    ) -> str | None:
        """Saves and uploads the model, and nothing else in `output_dir`. It always waits for the upload."""
        self._add_metadata(metadata)
        if self.validation_metrics:
            self.save_model(_internal_call=True)
        return self._upload(commit_message, token, revision, private)

    def create_model_card(self, **metadata: Any) -> None:
        """Writes the card, with Hub metadata such as `license`, `language`, `tags` and `datasets`."""
        self._add_metadata(metadata)
        if self.is_world_process_zero():
            write_card(self.model, Path(self.args.output_dir))

    def _add_metadata(self, metadata: dict[str, Any]) -> None:
        add_to_card(self.model, metadata={_HUB_KEYS.get(k, k): v for k, v in metadata.items() if v is not None})

    def _upload(
        self, message: str | None, token: str | None = None, revision: str | None = None, private: bool | None = None
    ) -> str | None:
        args = self.args
        return self.model.push_to_hub(
            args.hub_model_id or Path(args.output_dir).resolve().name,
            commit_message=message,
            token=token or args.hub_token,
            revision=revision or args.hub_revision,
            private=args.hub_private_repo if private is None else private,
        )
