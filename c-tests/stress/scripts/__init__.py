"""Makes the random scripts that players/ plays."""
