"""Reading whole slides, a region at a time."""
