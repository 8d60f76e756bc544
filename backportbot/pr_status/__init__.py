"""Testing labels, and running CI again."""
