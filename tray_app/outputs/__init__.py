"""Shows the view and delivers alerts; decides nothing."""
