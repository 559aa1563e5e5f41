"""One module for each engine. Importing one imports its driver, and no other."""
