"""The guards: what is in doubt about a pick, however it was made."""
