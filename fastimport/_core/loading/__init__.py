"""From a spec to a module that is ready to run."""
