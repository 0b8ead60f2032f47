"""Fetching, building and running pretrained networks."""
