"""Extractors that give a pretrained encoder's tokens of tissue."""
