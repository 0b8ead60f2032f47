"""Checking a dataset for leaks and shortcuts."""
