"""Telling a column of ids that has an unfamiliar name."""
