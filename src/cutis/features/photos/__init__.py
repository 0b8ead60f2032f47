"""Extractors for lesion photos, beside the lesion network, and the check of their quality."""
