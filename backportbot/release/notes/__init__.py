"""Release notes: which changes they hold, in whose words, and under which heading."""
