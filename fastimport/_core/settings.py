"""The settings. Each one's argument, variable, option and line in `status` follow from here."""

from fastimport._core.activation import optional
from fastimport._core.finder.frozen import INSTALLED, FrozenTrees
from fastimport._core.parsing import (
    absolute_path,
    complain,
    items_in,
    unquoted,
    variable,
    yes_or_no,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

INSTALLED_PTH = "fastimport-install.pth"  # It sorts after __editable__* and before fastimport.pth.
RECORDING_VARIABLE = "FASTIMPORT_RECORDING"  # `fastimport pack create` sets it.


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
        items = items_in(text) if self.repeatable else [text] * bool(text)
        try:
            return self.from_text(items, self.variable()) if items else default
        except ValueError as error:
            complain(f"ignoring {error}")
            return default

    def pin_variable(self, value: "Any") -> None:
        """Write the variable's paths out in full, since children may start in other directories."""
        if value and not isinstance(value, bool):
            import os

            paths = value if self.repeatable else [value]
            text = os.pathsep.join(paths)
            fits = not self.repeatable or text.split(os.pathsep) == paths
            if fits and text != variable(self.variable()):
                os.environ[self.variable()] = text


def all_or_none(text: str) -> bool | None:
    return {"all": True, "none": False}.get(unquoted(text).lower(), yes_or_no(text))


def is_stray_word(text: str) -> bool:
    """Say whether this is a bare word that names no directory here."""
    import os

    return unquoted(text).isalnum() and not os.path.isdir(unquoted(text))


def is_installed(item: object) -> bool:
    return isinstance(item, str) and unquoted(item).lower() == INSTALLED


class FrozenSetting(Setting):
    """True for every directory, False for none, or the roots of the frozen trees."""

    name = "frozen"
    summary = "a tree that does not change during a run, 'installed' or 'all'; can be repeated"
    repeatable = True
    default: object = []

    def from_argument(self, value: "Any", origin: str) -> object:
        if isinstance(value, str) and all_or_none(value) is not None:
            value = all_or_none(value)
        if isinstance(value, bool):
            return value
        several = hasattr(value, "__iter__") and not hasattr(value, "__fspath__")
        items = value if several and not isinstance(value, (str, bytes)) else [value]
        items = [item for item in items if not isinstance(item, str) or item.strip()]
        return [INSTALLED if is_installed(item) else absolute_path(item, origin) for item in items]

    def from_text(self, items: list[str], origin: str) -> object:
        words = [all_or_none(item) for item in items]
        if True in words or None not in words:
            return True in words
        is_lone_word = len(items) == 1 and is_stray_word(items[0]) and not is_installed(items[0])
        if is_lone_word and origin == self.variable():
            raise ValueError(f"{origin}={items[0]!r}: use directories, installed, all or none")
        return self.from_argument([item for item in items if all_or_none(item) is None], origin)

    def describe(self, value: bool | list[str]) -> str:
        if isinstance(value, bool):
            return "every directory" if value else "nothing"
        return ", ".join(value) or "only the Nix and Guix stores"

    def prepare(self, value: bool | list[str]) -> FrozenTrees:
        return FrozenTrees(value)


class PathSetting(Setting):
    """An absolute path, or None."""

    example: str

    def from_argument(self, value: object, origin: str) -> str | None:
        word = all_or_none(value) if isinstance(value, str) else None
        if word is True:
            raise ValueError(f"{origin}={value}: name {self.example}")
        return None if value is False or word is False else absolute_path(value, origin)


class CacheSetting(PathSetting):
    name = "cache"
    summary = "the cache of what imports compile"
    example = "a directory, like ~/.cache/fastimport"

    def prepare(self, value: str | None) -> object:
        return None if value is None else optional.load().open_cache(value)


class PackSetting(PathSetting):
    name = "pack"
    summary = "a pack to serve imports from, as `fastimport pack create` writes"
    metavar = "FILE"
    example = "a file, like app.pack"

    def prepare(self, value: str | None) -> object:
        return None if value is None else optional.load().open_pack(value)


class SwitchSetting(Setting):
    """True or False."""

    def from_argument(self, value: object, origin: str) -> object:
        if not isinstance(value, (int, str)):
            raise TypeError(f"{origin}: expected True or False, not {type(value).__name__}")
        answer = yes_or_no(str(value))
        if answer is None:
            words = " or ".join(self.metavar.replace("|", ", ").rsplit(", ", 1))
            raise ValueError(f"{origin}={value!r}: use {words}")
        return answer

    def describe(self, value: object) -> str:
        return "yes" if value else "no"

    def pin_variable(self, value: object) -> None:
        pass


class DeferGcSetting(SwitchSetting):
    name = "defer_gc"
    summary = "'yes' puts off full garbage collections while imports run"
    metavar = "yes|no"

    def prepare(self, value: bool | None) -> bool:
        return bool(value and optional.load())


class FastExitSetting(SwitchSetting):
    """True, False or "auto"."""

    name = "fast_exit"
    summary = "'auto' skips the teardown at exit where that loses nothing, and 'yes' always"
    metavar = "auto|yes|no"

    def from_argument(self, value: object, origin: str) -> object:
        is_auto = isinstance(value, str) and unquoted(value).lower() == "auto"
        return "auto" if is_auto else SwitchSetting.from_argument(self, value, origin)

    def describe(self, value: object) -> str:
        return SwitchSetting.describe(self, value) if isinstance(value, bool) else "auto"

    def prepare(self, value: object) -> bool | None:
        return value if isinstance(value, bool) else None


FROZEN, CACHE, PACK = FrozenSetting(), CacheSetting(), PackSetting()
SETTINGS: tuple[Setting, ...] = (FROZEN, CACHE, PACK, DeferGcSetting(), FastExitSetting())
