"""Fitting a screening model to a clinic, and saying what that changes."""
