"""The light programs that Claude Code runs."""
