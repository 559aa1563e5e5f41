"""The frozen values, the errors and the few helpers that every other part shares."""
