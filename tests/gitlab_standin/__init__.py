"""A stateful stand-in for GitLab over a real bare repository."""
