"""The papers' building blocks, one a file."""
