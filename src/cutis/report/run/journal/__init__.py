"""The parts of a run's report that a journal asks for, and the files of `paper/`."""
