"""One reader a format. Each gives a grid of text or JSON values, and knows nothing of events."""
