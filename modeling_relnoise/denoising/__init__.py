"""Ways to decide which labels to trust. Each is one file, and registers itself by its `name`."""

from modeling_relnoise.denoising import arnor, controls, crossfit, dcre, selector
from modeling_relnoise.denoising.base import DENOISERS, Denoiser, Evidence, build_denoiser
from modeling_relnoise.denoising.plan import Plan

__all__ = [
    "DENOISERS",
    "Denoiser",
    "Evidence",
    "Plan",
    "arnor",
    "build_denoiser",
    "controls",
    "crossfit",
    "dcre",
    "selector",
]
