"""Compares two tables row by row.

Equal rows cancel out, copy for copy. Of those that a key has left, one here and one there make a changed row, unless
all of them agree within the tolerance. The rest are extra or missing.
"""
