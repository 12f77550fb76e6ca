"""The replay buffer's manager."""
