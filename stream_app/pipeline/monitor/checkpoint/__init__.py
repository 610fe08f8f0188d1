"""What the monitor stores with each snapshot, so that a restart goes on from there."""
