"""How projects write things: references, commit messages, versions, labels and titles. Pure functions on text."""
