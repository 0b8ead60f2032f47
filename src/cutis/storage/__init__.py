"""Files that cutis writes: safely, in its archive format, and in its cache."""
