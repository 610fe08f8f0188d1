"""Communities in a graph: finding them, scoring them and following them over time."""
