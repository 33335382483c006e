"""The compilers that imports run besides importlib's own, each served from the cache."""
