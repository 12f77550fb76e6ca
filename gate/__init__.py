"""Probes, scorers and the verdict."""
