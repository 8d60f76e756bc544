"""The release page: the overview as one HTML file."""
