"""The classifier worker, which decides the messages of its partitions."""
