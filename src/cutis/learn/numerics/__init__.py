"""Numerical parts that several learners use: SVMs, codebooks and feature maps."""
