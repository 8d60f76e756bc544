"""From a proposal to commits, a pushed branch and its pull request."""
