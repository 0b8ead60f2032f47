"""Melanoma screening and biopsy annotation. Research and triage support, never a diagnosis."""

__version__ = "0.1.0"
