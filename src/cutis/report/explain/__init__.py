"""The pictures and pages that `--explain` writes."""
