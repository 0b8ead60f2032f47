"""Evaluating methods, and the run folder that records it."""
