"""Keeping a cache warm on request: answers the mod inside Claude Code, and books every ping."""
