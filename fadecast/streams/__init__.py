"""Messages, the processors that answer them, and the Kafka loop that runs the processors."""
