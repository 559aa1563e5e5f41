"""The product beside its peers and hand-written SQL. See docs/performance.md."""
