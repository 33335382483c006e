"""What runs inside the profiled program. It imports nothing that the program might.

_boot/sitecustomize.py runs the files that a probe needs, in one namespace.
"""
