"""From a spec to its code."""
