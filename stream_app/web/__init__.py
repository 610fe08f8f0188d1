"""The dashboard, its JSON API, the probes and the metrics endpoint."""
