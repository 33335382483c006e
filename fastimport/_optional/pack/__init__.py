"""Packs: recording a start in one file, and serving later starts from it."""
