"""Ways to decide which labels to trust."""
