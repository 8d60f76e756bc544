"""Turns a workflow event into jobs, and their results into step outputs."""
