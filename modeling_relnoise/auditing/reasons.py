"""What the sources made of a label, in plain words."""

from collections.abc import Sequence
from functools import cache

# Evidence under this, in log-odds, is not worth a mention.
FAINT = 0.3


@cache
def of_label(titles: tuple[str, ...], leanings: tuple[int, ...], likelier: str | None) -> str:
    """`leanings` has 1 for a source that is for the label, and -1 for one against. `likelier` is another relation."""
    against, backing = (_listed(titles, leanings, side) for side in (-1, 1))
    parts = [f"Doubted by {against}" if against else "No source doubts it"]
    if backing:
        parts.append(f"backed by {backing}")
    if likelier:
        parts.append(f"the sentence more likely states {likelier}")
    return "; ".join(parts) + "."


@cache
def of_no_relation(titles: tuple[str, ...], leanings: tuple[int, ...], likeliest: str | None) -> str:
    """`leanings` are towards the `likeliest` relation."""
    against, backing = (_listed(titles, leanings, side) for side in (-1, 1))
    if not likeliest or not backing:
        return "No source doubts it."
    return f"Read as {likeliest} by {backing}" + (f", though not by {against}." if against else ".")


def _listed(titles: Sequence[str], leanings: Sequence[int], side: int) -> str:
    chosen = [title for title, leaning in zip(titles, leanings, strict=True) if leaning == side]
    return " and ".join(filter(None, [", ".join(chosen[:-1]), *chosen[-1:]]))
