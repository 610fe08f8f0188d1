"""The whole pipeline in one process, over files or a simulation."""
