"""Objects, refs, merges, fetch and push: the only importer of GitPython."""
