"""What the benchmarks and tests work on: public data sets, and seeded graphs and streams."""
