"""Ways to decide which labels to trust. Each is one file here, and registers itself by its `name`."""

from importlib import import_module
from pkgutil import iter_modules

from modeling_relnoise.denoising.base import DENOISERS, Denoiser, Evidence, build_denoiser

__all__ = ["DENOISERS", "Denoiser", "Evidence", "build_denoiser"]

for module in iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
