"""What fastimport knows of the stock importer. Only this folder uses its private names."""
