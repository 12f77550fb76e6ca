"""Self-prompting and the recipe."""
