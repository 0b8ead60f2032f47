"""Reading predictions that another program made, to evaluate them."""
