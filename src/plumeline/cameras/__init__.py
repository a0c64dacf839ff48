"""Watching cameras: their sources, alarms and health, the store, and delivery."""
