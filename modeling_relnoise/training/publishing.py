"""How the Trainer saves and shares a finished model."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from transformers import Trainer

from modeling_relnoise.data.output import Output
from modeling_relnoise.hub.card import add_to_card, write_card
from modeling_relnoise.hub.export import saved_config
from modeling_relnoise.models.schema import InputError
from modeling_relnoise.training import checkpoints

# The stock Trainer's names for card entries, and the Hub's. `dataset` is a name to show, used for want of an id.
_HUB_KEYS = {"finetuned_from": "base_model", "dataset": "datasets", "dataset_tags": "datasets"}
# These only shape the stock card's text.
_NOT_METADATA = ("model_name", "tasks", "dataset_args")


def patterns_file(folder: Path) -> Output:
    """Where ARNOR's patterns go. They belong to the model beside them, unless someone has edited them."""
    path = folder / "patterns.json"
    learned_patterns = saved_config(folder).get("denoising_head") == "attention_guide"
    return Output(path, "patterns", overwrite=learned_patterns and not Output(path, "patterns", True).was_edited())


class Publishing(Trainer):
    """Replaces the stock methods, which pickle the arguments, rewrite README.md and upload most of `output_dir`."""

    # Empty until training has finished.
    validation_metrics: dict[str, float]

    def save_model(self, output_dir: str | Path | None = None, _internal_call: bool = False) -> None:
        """Writes a complete repository. Once `output_dir` has the finished model, its checkpoints are deleted."""
        folder = Path(output_dir or self.args.output_dir)
        finished = self.validation_metrics and folder.resolve() == Path(self.args.output_dir).resolve()
        outdated = []
        if self.validation_metrics and self.args.overwrite_output_dir and self.is_world_process_zero():
            with suppress(InputError):
                outdated.append(patterns_file(folder).path)
        self.model.save_pretrained(folder)
        for path in outdated:
            path.unlink(missing_ok=True)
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
        # In order of name, so that `dataset_tags` wins over `dataset`.
        given = {name: metadata[name] for name in sorted(metadata) if metadata[name] and name not in _NOT_METADATA}
        add_to_card(self.model, metadata={_HUB_KEYS.get(name, name): value for name, value in given.items()})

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
