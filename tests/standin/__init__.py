"""A stateful stand-in for GitHub over a real bare repository."""
