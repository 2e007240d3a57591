"""The command line: a module for each command, which `subcommands.py` lists."""
