"""Distant supervision: knowledge bases, documents, and the matching of one against the other."""

from modeling_relnoise.data.alignment.labelling import label_documents

__all__ = ["label_documents"]
