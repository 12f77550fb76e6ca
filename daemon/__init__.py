"""The stage, the worker process that runs it, and the operations on a home."""
