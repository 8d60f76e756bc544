"""What the commands do. A job plans with values, and only applying the plan writes."""
