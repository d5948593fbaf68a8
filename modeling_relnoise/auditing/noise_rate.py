"""The share of wrong labels, counted on the random part of the verdicts."""

from collections.abc import Collection, Mapping
from itertools import takewhile

from scipy.stats import binomtest

LEAST_SAMPLE = 10


def noise_rate_report(
    labels: Mapping[str, str], wrong: Mapping[str, bool | None], corrected: Collection[str] = ()
) -> str | None:
    """`labels` has each relation label by id, and `wrong` each verdict's outcome, or None for an unsure one.

    The sample is the rows in order of id, as far as all have a verdict. It says nothing of the other rows once any
    of its own has been `corrected`.
    """
    sample = [key for key in takewhile(wrong.__contains__, sorted(labels)) if wrong[key] is not None]
    if len(sample) < LEAST_SAMPLE or any(key < sample[-1] for key in corrected):
        return None
    lines = ["Wrong labels in the random sample, with 95% intervals:", _line([wrong[key] for key in sample], "in all")]
    for relation in sorted({labels[key] for key in sample}):
        lines.append(_line([wrong[key] for key in sample if labels[key] == relation], relation))
    return "\n".join(lines)


def _line(outcomes: list, name: str) -> str:
    result = binomtest(sum(outcomes), len(outcomes))
    low, high = result.proportion_ci(method="wilson")
    return f"{result.statistic:>6.0%} ({low:.0%} to {high:.0%}) of {len(outcomes)}  {name}"
