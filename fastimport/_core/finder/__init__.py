"""From a module's name to its spec."""
