"""The metrics as `evaluate` modules, which load without a network: `evaluate.load(metric_path("bag"))`."""

from pathlib import Path

from modeling_relnoise.models.schema import InputError


def metric_path(name: str) -> str:
    """Where a metric's module is.

    Args:
        name: "sentence", "bag", "extraction" or "noise".

    Returns:
        The path that `evaluate.load` takes.

    Example:
        >>> import evaluate
        >>> evaluate.load(metric_path("sentence")).compute(predictions=["born_in"], references=["born_in"])["f1"]
        1.0
    """
    paths = {path.stem: path for path in Path(__file__).parent.glob("[!_]*.py")}
    if name not in paths:
        raise InputError(f"there is no metric {name!r}; choose from {', '.join(sorted(paths))}")
    return str(paths[name])
