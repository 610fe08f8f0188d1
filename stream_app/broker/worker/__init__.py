"""What the classifier and the monitor share: the Faust transport, journals and transactions."""
