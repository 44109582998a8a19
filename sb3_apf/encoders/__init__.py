"""The plugin contract, discovery, pretraining, the weight cache and the probe."""
