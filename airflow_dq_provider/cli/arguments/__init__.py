"""The arguments of each area's commands."""
