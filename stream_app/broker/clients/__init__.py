"""The clients ``send`` and ``tail``."""
