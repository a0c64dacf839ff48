"""What every layer shares: errors, settings, geometry and limits."""
