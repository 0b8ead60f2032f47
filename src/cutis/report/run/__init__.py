"""The pages, curves and paper tables in an evaluation's run folder."""
