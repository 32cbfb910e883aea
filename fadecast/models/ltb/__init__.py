"""When a part stops being sold: the survival model, the published methods, and their backtests."""
