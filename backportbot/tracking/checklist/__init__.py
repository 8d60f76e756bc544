"""The checklist on a tracking issue: what people listed, each item's state, and its upkeep."""
