"""What every client of Kafka needs: connections, topics, requests and record batches."""
