"""Applying commits as git would, with no checkout."""
