"""What a backport would be: assessed, traced, proposed and grouped. Nothing here writes."""
