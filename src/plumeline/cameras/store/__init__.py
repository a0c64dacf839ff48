"""What is kept of cameras and alarms, in SQLite or PostgreSQL."""
