"""Names that are put into a statement's text before it is parsed, for the walk to recognise."""

UNSET = "__unset_variable__"
"""Stands in for a variable with no value, so that the rest of its statement can still be read."""

SHARED_SOURCE = "__shared_source__"
"""The alias of a subquery that only wraps the FROM clause of a multi-insert."""

SET_ASIDE = "__set_aside__"
"""Ends the name that a table has in the middle of a swap."""
