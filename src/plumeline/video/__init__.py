"""Decoding video, analysing it over time, and annotating it."""
