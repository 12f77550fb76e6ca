"""What `make demo` runs. It is not installed."""
