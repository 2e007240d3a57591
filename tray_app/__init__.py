"""warmtray: a tray countdown for the prompt caches of Claude Code sessions."""

__version__ = "0.4.0"
