"""What a worker stores in Kafka, and the migrations from each earlier format."""
