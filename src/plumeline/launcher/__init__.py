"""Starting the servers: `up`, `serve` and the dashboard."""
