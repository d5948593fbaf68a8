import json
import shutil
from pathlib import Path

import pytest

from relnoise_cli import main


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch, offline):
    """The working directory, with the small invented files of `inputs/`."""
    shutil.copytree(Path(__file__).with_name("inputs"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def relnoise(capsys):
    """Runs a command line, with a model's folder in place of MODEL. Gives what it printed, parsed if it is JSON."""

    def run(line, model=None):
        capsys.readouterr()
        main([str(model) if word == "MODEL" else word for word in line.split()])
        printed = capsys.readouterr().out
        return json.loads(printed) if printed.startswith("{") else printed

    return run


@pytest.fixture
def refusal(relnoise):
    """Runs a command line that must fail, and gives its one line of error."""

    def run(line, model=None):
        with pytest.raises(SystemExit) as stop:
            relnoise(line, model)
        (message,) = stop.value.code.splitlines()
        return message

    return run
