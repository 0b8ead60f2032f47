"""The same held-out answers, restated for other cases or other labels."""
