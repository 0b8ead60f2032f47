"""From a table's columns to the truth: diagnoses, policies and terms."""
