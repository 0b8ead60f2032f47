"""The stored worklist: cases with their files, the models' scores and people's records."""
