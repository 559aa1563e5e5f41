"""Records each task's lineage."""
