"""What each page says, as plain values that are both rendered and served as JSON."""
