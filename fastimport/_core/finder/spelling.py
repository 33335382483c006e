"""Names that a listing shows in one way, while `stat` or the stock finder takes them in another."""

LONGEST_WINDOWS_PATH = 259  # unless the system allows long paths
WINDOWS_DEVICES = ("aux", "con", "nul", "prn")
NUMBERED_WINDOWS_DEVICES = ("com", "lpt")


def has_miscased_dunder(names: set[str]) -> bool:
    """Say whether `stat` might find an __init__ or a __pycache__ that the names seem to lack."""
    for name in names:
        if name.startswith("__") and name != name.lower():
            return True
    return False


def adapt_to_windows(directory: str, names: set[str], unconfirmed: set[str]) -> None:
    """Lower the suffixes, as stock does, and note each name that `stat` might not find."""
    for name in list(names):
        stem, dot, suffix = name.partition(".")
        listed = stem + dot + suffix.lower()
        if listed != name:
            names.remove(name)
            names.add(listed)
        if listed != name or len(directory) + len(name) >= LONGEST_WINDOWS_PATH or is_device(stem):
            unconfirmed.add(listed)


def is_device(stem: str) -> bool:
    stem = stem.lower()
    return stem in WINDOWS_DEVICES or (stem[:3] in NUMBERED_WINDOWS_DEVICES and stem[3:].isdigit())
