"""The icon, its menu and a backend for each system."""
