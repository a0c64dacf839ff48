"""Telling people and programs of alarms and of cameras in trouble."""
