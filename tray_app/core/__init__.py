"""The rules: facts and the time in, a view and alerts out. No I/O, clock or threads."""
