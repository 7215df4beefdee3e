"""Training of the scene network. Needs the `train` extra."""
