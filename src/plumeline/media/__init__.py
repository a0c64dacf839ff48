"""Images, video and overlays."""
