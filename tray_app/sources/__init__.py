"""Follows Claude Code's files as they change, and keeps each session's facts current."""
