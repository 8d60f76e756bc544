"""Where a file, or a block of code, has gone."""
