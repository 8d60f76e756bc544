"""The workflows and events of Actions, which Forgejo and Gitea took over from GitHub."""
