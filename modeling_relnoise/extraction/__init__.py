"""From documents to facts with evidence."""

from modeling_relnoise.extraction.facts import ExtractedFact, extract_facts

__all__ = ["ExtractedFact", "extract_facts"]
