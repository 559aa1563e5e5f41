"""Rule files: their models, conditions, partition expressions and guards on SQL."""
