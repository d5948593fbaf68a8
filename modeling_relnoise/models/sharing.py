"""What makes a saved model a complete repository, and how it reaches the Hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from transformers import PreTrainedModel
from transformers.dynamic_module_utils import get_relative_import_files
from transformers.utils import CONFIG_NAME, cached_file
from transformers.utils.hub import hf_api
from transformers.utils.logging import set_tqdm_hook

from .card import README, write_card
from .schema import InputError

TASK = "relation-extraction"
# Every class is loaded through this module. It imports all the others, so a model that was loaded from shipped code
# can ship all of it again.
ENTRY_MODULE = "registry"


def shipped(class_name: str) -> str:
    """How `trust_remote_code` finds a class."""
    return f"{ENTRY_MODULE}.{class_name}"


def code_references(config_name: str, model_name: str) -> dict[str, Any]:
    """The entries of config.json that point to the shipped code."""
    return {
        "auto_map": {"AutoConfig": shipped(config_name), "AutoModel": shipped(model_name)},
        "custom_pipelines": {TASK: {"impl": shipped("RelationExtractionPipeline"), "pt": ["AutoModel"]}},
    }


def is_shipped_code() -> bool:
    return __name__.startswith("transformers_modules.")


def code_files() -> dict[str, bytes]:
    entry = Path(__file__).with_name(f"{ENTRY_MODULE}.py")
    return {path.name: path.read_bytes() for path in map(Path, [entry, *get_relative_import_files(entry)])}


def check_room(folder: Path) -> None:
    """Refuses a folder where saving would replace a file that is not part of a saved model."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, not a folder")
    config = folder / CONFIG_NAME
    if config.is_file() and b'"model_type"' in config.read_bytes():
        return
    for name, content in (code_files() | {CONFIG_NAME: b""}).items():
        if (folder / name).is_file() and (folder / name).read_bytes() != content:
            raise InputError(f"saving a model would replace {folder / name}: choose another folder")


def complete(model: PreTrainedModel, folder: Path) -> None:
    """Adds the processor, the code and the card to a folder that has the weights and the config."""
    if model.processor is not None:
        model.processor.save_pretrained(folder)
    for name, content in code_files().items():
        (folder / name).write_bytes(content)
    write_card(model, folder)


def push(
    model: PreTrainedModel,
    repo_id: str,
    *,
    commit_message: str | None = None,
    private: bool | None = None,
    token: str | bool | None = None,
    revision: str | None = None,
    create_pr: bool = False,
    commit_description: str | None = None,
    max_shard_size: int | str = "50GB",
) -> str:
    """Uploads a fresh copy in one commit, so that nothing else in the user's folders can go with it."""
    api = hf_api()
    repo_id = api.create_repo(repo_id, private=private, token=token, exist_ok=True).repo_id
    if revision and not revision.startswith("refs/pr"):
        api.create_branch(repo_id, branch=revision, token=token, exist_ok=True)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        model.save_pretrained(folder, max_shard_size=max_shard_size)
        if api.file_exists(repo_id, README, revision=revision, token=token):
            (folder / README).write_bytes(
                Path(cached_file(repo_id, README, revision=revision, token=token)).read_bytes()
            )
        write_card(model, folder, repo_id)
        return api.upload_folder(
            repo_id=repo_id,
            folder_path=folder,
            commit_message=commit_message or "Upload model",
            commit_description=commit_description,
            token=token,
            revision=revision,
            create_pr=create_pr,
        )


@contextmanager
def without_weight_bars() -> Iterator[None]:
    """Hides the bars of reading and writing weights, which take an instant. Downloads keep theirs."""
    previous = set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)
