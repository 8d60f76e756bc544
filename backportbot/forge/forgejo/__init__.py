"""The adapter for Forgejo and Gitea, whose APIs are nearly one."""
