"""siud keeps a language model's weights current with the news."""
