"""The Linux tray, over D-Bus."""
