"""The mathematics: arrays in, arrays out. No Kafka, no files, no clock."""
