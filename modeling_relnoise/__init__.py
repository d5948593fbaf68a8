"""Relation extraction from noisy, distantly supervised labels."""
