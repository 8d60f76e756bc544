"""The GitLab API in our own values and errors: the only importer of python-gitlab."""
