"""Our own files: the config, what the user has asked for, and the log."""
