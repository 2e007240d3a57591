"""What our processes share. Hooks import it, so it must stay quick to import."""
