"""Finding a dataset folder's tables and images, as the public datasets lay them out."""
