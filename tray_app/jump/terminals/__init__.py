"""The second step of a jump: terminals, and how each is asked for a tab."""
