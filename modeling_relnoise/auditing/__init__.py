"""Audits: which labels look wrong, the reports that show them, and the verdicts that come back."""
