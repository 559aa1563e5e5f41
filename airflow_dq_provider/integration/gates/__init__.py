"""What the operators and the sensor do inside a task."""
