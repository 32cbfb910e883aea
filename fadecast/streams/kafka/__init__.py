"""The Kafka loop: fetch, process, and commit outputs with offsets in one transaction."""
