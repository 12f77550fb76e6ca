"""What the `make bench-…` targets run. They are not installed."""
