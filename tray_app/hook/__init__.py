"""The programs that Claude Code runs: the hook and the status line. It waits for them, so they load little."""
