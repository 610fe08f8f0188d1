"""The mathematics of beliefstream: arrays in, arrays out, usable alone in a notebook."""
