"""Joins sources, core and outputs into a running program."""
