"""Opinions on what each sentence states, and the plan that a model is trained on."""
