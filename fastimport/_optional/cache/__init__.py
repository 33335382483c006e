"""The cache of all that imports compile."""
