"""Configs, models, processor and pipeline. Flat, because it is copied into shared checkpoints."""
