"""The cameras file: what it may say, and how it is read."""
