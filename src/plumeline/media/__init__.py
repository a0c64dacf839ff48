"""Images, masks and overlays."""
