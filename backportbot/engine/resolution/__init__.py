"""Deterministic conflict resolution, and the guards that say how far to trust it."""
