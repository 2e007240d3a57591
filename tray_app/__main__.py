"""Runs the command line as `python -m tray_app`."""

from tray_app.cli.main import main

if __name__ == "__main__":
    main()
