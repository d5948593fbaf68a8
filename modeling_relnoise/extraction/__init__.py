"""From documents to facts with evidence."""

from modeling_relnoise.extraction.facts import extract_facts
from modeling_relnoise.extraction.pooling import ExtractedFact

__all__ = ["ExtractedFact", "extract_facts"]
