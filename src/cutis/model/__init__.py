"""A trained method: training, predicting, explaining, saving and loading."""
