"""The `wavelet-bow` and `bossanova` learners: SVMs on visual words."""
