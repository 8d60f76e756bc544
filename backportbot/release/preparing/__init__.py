"""The commit before a tag: it sets the version, and files the notes."""
