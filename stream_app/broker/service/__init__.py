"""The processes of ``beliefstream run``."""
