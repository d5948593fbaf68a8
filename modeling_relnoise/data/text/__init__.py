"""Running text: its sentences, the pairs of names in them, and documents that come annotated."""
