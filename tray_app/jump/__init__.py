"""Goes to a session: brings up the pane, the tab and the window that it runs in."""
