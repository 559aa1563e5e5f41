"""Profiles a table, and proposes rules that its recent partitions pass."""
