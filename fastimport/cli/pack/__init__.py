"""`fastimport pack`: record a command's imports in one file, and inspect that file."""
