"""Commands, tables and progress: the only place that prints."""
