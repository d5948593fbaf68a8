"""What a saved model needs to run. Flat, because each saved model holds a copy of its own architecture's files."""
