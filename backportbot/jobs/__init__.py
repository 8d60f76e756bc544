"""The everyday jobs, each from its arguments to its outcomes: pick, check, resolve, track and forecast."""
