"""All that depends on importlib's private names, and on nobody else having patched them."""
