"""Users' files, turned into the JSON records that a topic would hold."""
