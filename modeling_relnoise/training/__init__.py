"""The Trainer and what it runs on."""
