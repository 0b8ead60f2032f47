"""Rebuilding the `skin` encoder and the starter model from the public lesion sets."""
