"""Replacing a function of importlib's with one of ours."""

from fastimport._core.patching.importlib_names import (
    FunctionType,
    PathFinder,
    SourceLoader,
    bootstrap,
)
from fastimport._core.patching.known_versions import is_stock, patch_obstacle, underlying_function

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class FunctionProxy:
    """Makes a compiled function pass for a Python one, which mock's autospec needs to bind it."""

    def __init__(self, function: "Any") -> None:
        self.function = function

    def __get__(self, instance: object, owner: object) -> object:
        return self if instance is None else self.function.__get__(instance, owner)

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self.function(*args, **kwargs)

    def __getattribute__(self, name: str) -> object:
        if name == "__class__":
            return FunctionType
        function = object.__getattribute__(self, "function")
        return function if name == "function" else getattr(function, name)


class Patch:
    """Our replacement for one function of importlib's. *kind* makes it a method of some kind."""

    stock: "Callable[..., Any]"  # the function that was there

    def __init__(self, owner: object, name: str, kind: "type[Any] | None" = None) -> None:
        self.owner = owner
        self.name = name
        self.kind = kind
        self.ours: object = self  # what apply() has put there; until then, never found there

    def is_applied(self) -> bool:
        return underlying_function(self.owner.__dict__.get(self.name)) is underlying_function(
            self.ours
        )

    def holds_stock(self) -> bool:
        return is_stock(underlying_function(self.owner.__dict__.get(self.name)), self.name)

    def apply(self, function: "Callable[..., object]") -> None:
        """Stand in. If someone else's patch is here, wait for it to end."""
        postponed_patches.pop(self, None)
        if not self.holds_stock():
            if not self.is_applied():
                postponed_patches[self] = function
                self.other_patch = self.owner.__dict__.get(self.name)
        else:
            self.original = self.owner.__dict__[self.name]
            self.stock = underlying_function(self.original)  # type: ignore[assignment]
            self.stock_names = self.stock.__code__.co_names  # Reading it later would be audited.
            if self.ours is self:  # Only once, since a mock may bring back the one that it found.
                function.__name__ = self.name  # Namespace paths pickle a method by its name.
                self.ours = function if self.kind is None else self.kind(function)
            setattr(self.owner, self.name, self.ours)

    def undo(self) -> None:
        """Where someone has wrapped our function, it stays, and calls stock while we are off."""
        postponed_patches.pop(self, None)
        if self.is_applied():
            setattr(self.owner, self.name, self.original)

    def obstacle(self) -> str | None:
        return None if self.is_applied() else patch_obstacle(self.name)


postponed_patches: "dict[Patch, Callable[..., object]]" = {}


def retry_postponed_patches() -> None:
    for patch, function in list(postponed_patches.items()):
        if patch.owner.__dict__.get(patch.name) is not patch.other_patch:
            patch.apply(function)


module_patch = Patch(bootstrap, "_init_module_attrs")
search_patch = Patch(PathFinder, "_get_spec", classmethod)
invalidation_patch = Patch(PathFinder, "invalidate_caches", staticmethod)
metadata_patch = Patch(PathFinder, "find_distributions", staticmethod)
get_code_patch = Patch(SourceLoader, "get_code", FunctionProxy)
