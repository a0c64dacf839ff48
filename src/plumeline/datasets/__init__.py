"""Dataset readers, checks and synthetic smoke."""
