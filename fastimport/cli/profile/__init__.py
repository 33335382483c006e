"""`fastimport profile`: where a start goes, and what would shorten it."""
