"""From grids and JSON values to JSON events. ``reader`` is the way in."""
