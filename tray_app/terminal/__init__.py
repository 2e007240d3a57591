"""Shows the sessions in terminals."""
