"""What runs inside the profiled program. It imports nothing that the program might.

_boot/sitecustomize.py runs base.py and then one probe's file, in one namespace.
"""
