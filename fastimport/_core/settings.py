"""The settings. Each one's argument, variable, option and line in `status` follow from here."""

from fastimport._core.finding.frozen import FrozenTrees
from fastimport._core.parsing import (
    absolute_path,
    complain,
    size_variable,
    unquoted,
    variable,
    yes_or_no,
)
from fastimport._core.stores.directory import Cache
from fastimport._core.system.borrowed import WINDOWS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Setting:
    """A setting's value is plain data, which `fastimport install` can write down."""

    name: str
    summary: str
    metavar = "DIR"
    repeatable = False  # The option can be repeated, and the variable is a list like PATH.
    default: object = None

    def from_argument(self, value: object, origin: str) -> object:
        """Return the value for an argument of enable(). Errors name the *origin*."""
        raise NotImplementedError

    def from_text(self, items: list[str], origin: str) -> object:
        """Return the value for the items of a variable, or the uses of an option."""
        return self.from_argument(items[-1], origin)

    def describe(self, value: "Any") -> str:
        return value or "none"

    def prepare(self, value: "Any") -> object:
        """Return what the features work with, or raise OSError."""
        return value

    def variable(self) -> str:
        return f"FASTIMPORT_{self.name.upper()}"

    def from_variable(self, default: object) -> "Any":
        text = variable(self.variable())
        items = text.split(";" if WINDOWS else ":") if self.repeatable else [text]
        items = [item for item in items if item.strip()]
        try:
            return self.from_text(items, self.variable()) if items else default
        except ValueError as error:
            complain(f"ignoring {error}")
            return default


def all_or_none(text: str) -> bool | None:
    return {"all": True, "none": False}.get(unquoted(text).lower(), yes_or_no(text))


def is_stray_word(text: str) -> bool:
    """Say whether this is a bare word that names no directory here."""
    import os

    return unquoted(text).isalnum() and not os.path.isdir(unquoted(text))


class FrozenSetting(Setting):
    """True for every directory, False for none, or the roots of the frozen trees."""

    name = "frozen"
    summary = "a tree that does not change while a program runs, or 'all'; can be repeated"
    repeatable = True
    default: object = []

    def from_argument(self, value: "Any", origin: str) -> object:
        if isinstance(value, str) and all_or_none(value) is not None and is_stray_word(value):
            value = all_or_none(value)
        if isinstance(value, bool):
            return value
        several = hasattr(value, "__iter__") and not hasattr(value, "__fspath__")
        items = value if several and not isinstance(value, (str, bytes)) else [value]
        items = [item for item in items if not isinstance(item, str) or item.strip()]
        return [absolute_path(item, origin) for item in items]

    def from_text(self, items: list[str], origin: str) -> object:
        words = [all_or_none(item) for item in items]
        if True in words or None not in words:
            return True in words
        if len(items) == 1 and origin == self.variable() and is_stray_word(items[0]):
            raise ValueError(f"{origin}={items[0]!r}: use directories, all or none")
        return self.from_argument([item for item in items if all_or_none(item) is None], origin)

    def describe(self, value: bool | list[str]) -> str:
        if isinstance(value, bool):
            return "every directory" if value else "nothing"
        return ", ".join(value) or "only the Nix and Guix stores"

    def prepare(self, value: bool | list[str]) -> FrozenTrees:
        return FrozenTrees(value)


class CacheSetting(Setting):
    """The cache's directory, or None."""

    name = "cache"
    summary = "the cache of what imports compile"

    def from_argument(self, value: object, origin: str) -> str | None:
        word = all_or_none(value) if isinstance(value, str) else None
        if word is True:
            raise ValueError(f"{origin}={value}: name a directory, like ~/.cache/fastimport")
        return None if value is False or word is False else absolute_path(value, origin)

    def prepare(self, value: str | None) -> Cache | None:
        return None if value is None else self.open(value)

    def open(self, directory: str) -> Cache:
        return Cache(directory, size_variable("FASTIMPORT_CACHE_SIZE"))


class DeferralSetting(Setting):
    """False leaves the collector alone. Only True makes obstacles() say where it is left alone."""

    name = "defer_gc"
    summary = "'no' leaves the garbage collector alone during imports"
    metavar = "yes|no"

    def from_argument(self, value: object, origin: str) -> bool:
        if not isinstance(value, (int, str)):
            raise TypeError(f"{origin}: expected True or False, not {type(value).__name__}")
        answer = yes_or_no(str(value))
        if answer is None:
            raise ValueError(f"{origin}={value!r}: use yes or no")
        return answer

    def describe(self, value: bool | None) -> str:
        return "no" if value is False else "yes"


FROZEN, CACHE = FrozenSetting(), CacheSetting()
SETTINGS: tuple[Setting, ...] = (FROZEN, CACHE, DeferralSetting())
