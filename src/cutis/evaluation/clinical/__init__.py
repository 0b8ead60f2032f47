"""The figures that clinics and reviewers ask for beyond the AUC, and what the cohort is like."""
