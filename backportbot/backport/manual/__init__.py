"""Resolving by hand: `resolve`, its pauses, and `continue`."""
