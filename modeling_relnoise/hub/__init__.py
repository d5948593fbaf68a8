"""Models as folders and Hub repositories: loading, saving, cards, and the Auto classes."""
