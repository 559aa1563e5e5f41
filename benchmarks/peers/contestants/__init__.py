"""One module for each way to run the 26 rules.

Each has `prepare(job)`, which does what a user does once, such as writing the rule file. It returns the function that
is timed, which connects, validates and returns `{rule name: (passed, value)}`. The value is None where the tool
reports none, or counts something else, such as repeated keys and not surplus rows.
"""
