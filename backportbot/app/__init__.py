"""Builds the objects of one run, each when it is first needed. Only `api` sees the whole."""
