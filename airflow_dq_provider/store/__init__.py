"""Everything that is remembered: one module of tables and one of queries per subject, over `database.Store`."""
