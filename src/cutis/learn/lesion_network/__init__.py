"""Training the lesion network, and turning its answers into probabilities."""
