"""Extractors, which turn one image into arrays, and their cache."""
