"""How likely a branch's maintainers are to want a change."""
