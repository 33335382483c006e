"""All that the core knows of the cache and the pack. Either is None unless it is switched on."""

from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import CodeType
from typing import Any, Protocol

from fastimport._core.finder.listing import Listing

class Cache(Protocol):
    def code_for(
        self, compiler: Callable[..., CodeType], source: bytes, path: str, rest: tuple[str, ...]
    ) -> CodeType:
        """Return what compiler(source, path, *rest) would."""

class Pack(Protocol):
    """A pack that serves, or one that is being recorded, which only takes note of each call."""

    def code(self, path: str) -> CodeType | None:
        """Return a source file's code, or None to leave the file to the usual import."""

    def listing(self, path: str, names: set[str] | None) -> Listing | None:
        """Return a directory's listing, unless it must be read. *names* have just been seen."""

    def package_listing(self, path: str) -> Listing | None:
        """List a package that is not frozen, if that is cheaper than probing for its __init__."""

    def search_ended(self, fullname: str, path: Any, spec: ModuleSpec) -> None:
        """Hear of a search's result."""

    def storage_behind(self, cache: Any) -> Any:
        """Return where regular expressions and the like are kept. Only the cache asks this."""
