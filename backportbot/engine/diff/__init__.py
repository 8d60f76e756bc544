"""Texts, and the differences and likeness between them."""
