"""Running versions over footage as the watcher would, and scoring their alarms."""
