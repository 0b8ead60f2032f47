"""`cutis serve`: an HTTP API over trained models, and the page that uses it."""
