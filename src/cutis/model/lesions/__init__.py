"""What a model makes of a whole lesion: its photos of each modality, and its covariates."""
