"""Precision-recall curves as a picture."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from modeling_relnoise.data.output import Output
from modeling_relnoise.evaluation.metrics import PRCurve

# The Okabe-Ito colours, which stay distinct for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", ":", "-.")


def plot_pr_curves(curves: Mapping[str, PRCurve], path: str | Path | Output) -> None:
    """Overlays curves, with each one's area in the legend.

    Args:
        curves: by name.
        path: its suffix picks the format: .png, .svg or .pdf.

    Example:
        >>> curve = bag_curve(np.array([[0.1, 0.9]]), np.array([[False, True]]), ["ada/leeds"])
        >>> plot_pr_curves({"my model": curve}, "pr_curve.png")
    """
    # Slow to import, and most commands draw nothing.
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    figure = Figure(figsize=(7, 5), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(cycler(linestyle=_DASHES) * cycler(color=_COLOURS))
    lines = [axes.plot(*_corners(curve), linewidth=1.5)[0] for curve in curves.values()]
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    names = [f"{name} (AUC {curve.auc:.3f})" for name, curve in curves.items()]
    for text in axes.legend(lines, names, loc="best", fontsize="small").get_texts():
        text.set_parse_math(False)
    output = Output.of(path)
    with output.open() as file:
        figure.savefig(file, format=output.path.suffix[1:] or "png")


def _corners(curve: PRCurve) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision without the inner points of each run of misses, which lie on one vertical line."""
    rises = np.diff(curve.recall, prepend=-1, append=2) > 0
    keep = rises[:-1] | rises[1:]
    return curve.recall[keep], curve.precision[keep]
