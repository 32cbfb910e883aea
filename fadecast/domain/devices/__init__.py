"""What a reading means, and each device's lives, forecasts and alerts."""
