"""What is sent and stored: replies, video lines, status, the spec and history events."""
