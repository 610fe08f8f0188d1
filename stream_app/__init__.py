"""The service around the engine: events, pipeline, broker, web and command line."""
