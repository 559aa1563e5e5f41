"""The parser behind ``parse_lineage``. Other packages use only ``syntax``, to get a statement's tree safely."""
