"""What a user reads about a session and can do with it, for every display to render."""
