"""Shows the view in terminals."""
