"""A simulated social network, and the demo that runs it through the pipeline."""
