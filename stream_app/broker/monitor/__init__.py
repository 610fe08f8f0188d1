"""The monitor worker, which follows the graph and publishes its communities."""
