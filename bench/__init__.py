"""Measurements of learning and forgetting, made with the daemon's own stage."""
