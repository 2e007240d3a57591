"""All that we know of Claude Code's files: where they are, and what they say."""
