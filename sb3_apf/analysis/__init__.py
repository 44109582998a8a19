"""Statistics, figures and the report over many runs."""
