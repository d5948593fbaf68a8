"""What makes a saved model a complete repository, and how it reaches the Hub."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi, ModelCard
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, RevisionNotFoundError
from safetensors import SafetensorError
from transformers import CONFIG_NAME
from transformers.dynamic_module_utils import get_relative_import_files

from modeling_relnoise.data.files import AnyPath, printable
from modeling_relnoise.data.output import check_same, replacing_files
from modeling_relnoise.hub.card import README, add_to_card, card_file, signed_card
from modeling_relnoise.models.base_model import RelNoisePreTrainedModel
from modeling_relnoise.models.schema import InputError

_DATA_FILES = (CONFIG_NAME, "model.safetensors", "processor_config.json", "tokenizer.json", "tokenizer_config.json")
_SHARDS = ("model-?????-of-?????.safetensors", "model.safetensors.index.json")


def save(
    model: RelNoisePreTrainedModel,
    save_directory: AnyPath,
    is_main_process: bool = True,
    push_to_hub: bool = False,
    **kwargs: Any,
) -> None:
    """Afterwards the folder holds the new model, or else the one that it held before, whole."""
    if not model.should_save_on_this_rank(is_main_process):
        return
    folder = Path(save_directory)
    _check_folder(folder)
    # Drops what the card knew of earlier weights.
    add_to_card(model)
    card = card_file(folder)
    with replacing_files(folder, {*model_files(folder), *card}, CONFIG_NAME) as fresh, write_errors(folder):
        model.write_files(fresh, **{name: kwargs[name] for name in ("state_dict", "max_shard_size") if name in kwargs})
        for name, content in code_files(type(model)).items():
            (fresh / name).write_bytes(content)
        for name in card:
            (fresh / name).write_text(signed_card(model), encoding="utf-8")
    if push_to_hub:
        kwargs.pop("state_dict", None)
        push(model, kwargs.pop("repo_id", folder.resolve().name), **kwargs)


def push(
    model: RelNoisePreTrainedModel,
    repo_id: str,
    *,
    commit_message: str | None = None,
    commit_description: str | None = None,
    private: bool | None = None,
    token: str | bool | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    max_shard_size: int | str = "50GB",
    tags: str | list[str] | None = None,
) -> str | None:
    """Uploads a fresh copy in one commit, so that nothing else in the user's folders can go with it."""
    if tags := tags or model.model_tags:
        add_to_card(model, metadata={"tags": tags})
    if not model.should_save_on_this_rank(True):
        return None
    api = HfApi(token=token)
    repo_id = api.create_repo(repo_id, private=private, exist_ok=True).repo_id
    if revision and not revision.startswith("refs/pr"):
        try:
            api.create_branch(repo_id, branch=revision, exist_ok=True)
        except HfHubHTTPError as error:
            # Someone who may not write to a repository can still open a pull request on a branch that it has.
            if error.response.status_code != 403 or not create_pr:
                raise
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        _bring_readme(api, model, repo_id, revision, folder)
        save(model, folder, max_shard_size=max_shard_size)
        for name in card_file(folder):
            (folder / name).write_text(signed_card(model, repo_id), encoding="utf-8")
        return api.create_commit(
            repo_id=repo_id,
            operations=[CommitOperationAdd(file.name, file) for file in sorted(folder.iterdir())],
            commit_message=commit_message or "Upload model",
            commit_description=commit_description,
            revision=revision,
            create_pr=create_pr,
        )


def code_files(model_class: type[RelNoisePreTrainedModel]) -> dict[str, bytes]:
    """The code of one architecture. A user's subclass ships that of the class it extends."""
    shipped = next(each for each in model_class.__mro__ if "config_class" in vars(each))
    return {path.name: path.read_bytes() for path in _with_imports(Path(inspect.getfile(shipped)))}


def saved_config(folder: Path) -> dict[str, Any]:
    """Empty unless the folder holds a model's config."""
    with suppress(OSError, ValueError):
        config = json.loads((folder / CONFIG_NAME).read_bytes())
        if isinstance(config, dict) and "model_type" in config:
            return config
    return {}


def model_files(folder: Path) -> set[str]:
    """The files of the model that a folder holds, if any. All others are the user's."""
    config = saved_config(folder)
    if not config:
        return set()
    names = {*_DATA_FILES, *(file.name for pattern in _SHARDS for file in folder.glob(pattern))}
    if str(config["model_type"]).startswith("relnoise"):
        entry = config.get("auto_map", {}).get("AutoModel", "").partition(".")[0]
        with suppress(OSError):
            names |= {path.name for path in _with_imports(folder / f"{entry}.py")}
    return names


def check_room(folder: Path, model_class: type[RelNoisePreTrainedModel] | None = None) -> None:
    """Refuses, before any work, a folder where a file of the user's is in a model's way."""
    _check_folder(folder)
    needed = dict.fromkeys(_DATA_FILES, b"") | (code_files(model_class) if model_class else {})
    for name in sorted(needed.keys() - model_files(folder)):
        if (folder / name).exists():
            check_same(folder / name, needed[name])


@contextmanager
def write_errors(folder: AnyPath) -> Iterator[None]:
    """torch, safetensors and tokenizers each report a full disk in a way of their own."""
    try:
        yield
    except Exception as error:
        from_library = (
            isinstance(error, SafetensorError) or "os error" in str(error) or "inline_container" in str(error)
        )
        if isinstance(error, OSError) or not from_library:
            raise
        raise OSError(f"cannot write to {printable(folder)}; is the disk full? ({error})") from error


def _check_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, not a folder")
    if printable(folder) != str(folder):
        raise InputError(f"a model cannot be saved in {printable(folder)}, whose name is not UTF-8")


def _with_imports(module: Path) -> list[Path]:
    return [module, *map(Path, get_relative_import_files(module))]


def _bring_readme(api: HfApi, model: RelNoisePreTrainedModel, repo_id: str, revision: str | None, folder: Path) -> None:
    """Puts the repository's README in the folder. One with no text, as a new repository has, lends its metadata."""
    try:
        content = Path(api.hf_hub_download(repo_id, README, revision=revision)).read_bytes()
    except (EntryNotFoundError, RevisionNotFoundError):
        return
    (folder / README).write_bytes(content)
    existing = ModelCard(content.decode(errors="replace"), ignore_metadata_errors=True)
    if not existing.text.strip():
        (folder / README).unlink()
    if card_file(folder) == [README]:
        own = getattr(model.config, "card", {}).get("metadata", {})
        metadata = {key: value for key, value in existing.data.to_dict().items() if key != "model-index"}
        add_to_card(model, metadata=metadata | own)
