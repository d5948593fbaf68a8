"""A user's file with some labels changed, in its own layout and with all else as it was."""
