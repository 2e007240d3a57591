"""Reads and writes files safely, whatever they hold."""
