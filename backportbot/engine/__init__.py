"""Picks, presence, prerequisites and resolution. Knows nothing of GitHub."""
