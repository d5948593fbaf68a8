import numpy as np

from modeling_relnoise.evaluation.metrics import pr_curve
from modeling_relnoise.evaluation.plots import plot_pr_curves


def test_the_legend_shows_names_as_typed_with_their_areas(tmp_path):
    curve = pr_curve(np.array([0.9, 0.8, 0.7]), np.array([True, True, False]), facts=4)
    plot_pr_curves({"_cost $x^$": curve, "empty": pr_curve(np.zeros(0), np.zeros(0), 0)}, tmp_path / "pr.svg")
    picture = (tmp_path / "pr.svg").read_text()
    assert "_cost $x^$ (AUC 0.250)" in picture
    assert "empty (AUC 0.000)" in picture
