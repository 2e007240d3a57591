"""Set-up, its reverse, and diagnosis."""
