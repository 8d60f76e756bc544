"""The GitHub API in our own values and errors: the only importer of PyGithub."""
