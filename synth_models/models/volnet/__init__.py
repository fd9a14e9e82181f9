"""volnet: moving sums of past returns, read by one layer that all assets share."""
