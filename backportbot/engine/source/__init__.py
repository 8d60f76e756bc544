"""What a file is, and what its language says of it."""
