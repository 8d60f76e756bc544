"""The project's own `verify` and `resolver` commands."""
