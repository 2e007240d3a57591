"""Turns Claude Code's files into events."""
