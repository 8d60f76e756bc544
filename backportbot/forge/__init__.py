"""The server with the pull requests, issues and CI: what the jobs need from it, and an adapter for each kind."""
