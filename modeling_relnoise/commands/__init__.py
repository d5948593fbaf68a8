"""One module a command, each with a `run` that takes the flags of `relnoise_cli` as keywords."""
