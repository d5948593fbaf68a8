"""The `relnoise` command line."""
