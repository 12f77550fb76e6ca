"""The settings' schema and the profiles."""
