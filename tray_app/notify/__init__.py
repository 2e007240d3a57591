"""Delivers alerts: notifications, sounds and push."""
