"""What training on biopsies takes from a table beside its terms: masks and diagnoses."""
