"""Metrics, comparison and the promotion gate."""
