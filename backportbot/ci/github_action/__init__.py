"""The Action's inputs in, its outputs out."""
