"""Configuration, the run folder, training, evaluation and sweeps."""
