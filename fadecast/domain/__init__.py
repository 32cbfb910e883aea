"""The rules, which know no Kafka and no file."""
