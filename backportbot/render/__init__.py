"""The text that the bot writes: templates, Markdown, markers and reports."""
