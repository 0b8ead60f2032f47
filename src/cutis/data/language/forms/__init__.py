"""Synoptic reports: labels with answers, tick boxes, grids and lists under a heading."""
