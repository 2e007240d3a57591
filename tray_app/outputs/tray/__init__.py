"""The icon, its menu and a backend per system."""
