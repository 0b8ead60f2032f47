"""Spreading work over threads, or over a Dask cluster."""
