"""The two stages, classifier and monitor: batches in, batches out, no I/O."""
