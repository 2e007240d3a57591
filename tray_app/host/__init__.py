"""The machine that we run on: its processes, repositories and session bus."""
