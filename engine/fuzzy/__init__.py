"""Fuzzy attributes: linguistic terms, Sugeno λ-measures, and the synergy between two nodes."""
