"""The operating system, as it can safely be used during an import."""
