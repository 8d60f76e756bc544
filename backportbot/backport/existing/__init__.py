"""Whether a change has a backport already, and which release holds it."""
