"""Our own files, locks and processes."""
