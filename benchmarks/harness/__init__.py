"""How work is run, watched and timed: commands, workers on Kafka, and a browser."""
