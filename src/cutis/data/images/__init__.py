"""Reading one image file: its pixels, colours, scale and mask."""
