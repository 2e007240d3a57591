"""Starts the tray at login, in this system's way."""

import sys

if sys.platform == "win32":
    from tray_app.install.login_windows import disable, enable, is_enabled, location
elif sys.platform == "darwin":
    from tray_app.install.login_macos import disable, enable, is_enabled, location
else:
    from tray_app.install.login_linux import disable, enable, is_enabled, location

__all__ = ["disable", "enable", "is_enabled", "location"]
