"""What the page's pan-and-zoom viewer shows: tiles of an image, and evidence to lay over them."""
