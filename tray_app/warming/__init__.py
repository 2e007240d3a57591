"""Keeps caches warm on request: through a hook, or through a proxy."""
