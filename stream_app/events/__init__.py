"""What comes in and goes out, as records and as columns."""
