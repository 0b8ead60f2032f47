"""Users' files: images, tables, dataset layouts and report text."""
