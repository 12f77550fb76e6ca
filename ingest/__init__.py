"""Feeds, pages and files to passages."""
