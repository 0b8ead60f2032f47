"""The routes under `/api/workspace`."""
