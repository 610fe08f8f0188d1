"""Compares the results of a replay with known groups or labels."""
