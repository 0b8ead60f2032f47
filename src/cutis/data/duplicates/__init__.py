"""Finding copies of one photo, in a dataset or among the images that a model trained on."""
