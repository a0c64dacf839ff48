"""Child processes, ports, signals and locks."""
