"""The product's words as frozen types, and its errors."""
