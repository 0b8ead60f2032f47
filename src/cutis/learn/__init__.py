"""Estimators on arrays. They know nothing of files."""
