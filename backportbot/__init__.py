"""Backports merged fixes to release branches. The command line is the public interface."""

__version__ = "0.1.0"
