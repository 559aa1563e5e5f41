"""Asset health: evidence, features and scores."""
