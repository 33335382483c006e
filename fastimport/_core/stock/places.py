"""The places in the importer where a function of ours stands in for stock's."""

from fastimport._core.stock.known import bare, is_stock, unknown
from fastimport._core.stock.names import FunctionType, PathFinder, SourceLoader, bootstrap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Method:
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


class Place:
    """An attribute of the importer. *kind* makes a method of some kind from a function."""

    stock: "Callable[..., Any]"  # the function that was there

    def __init__(self, owner: object, name: str, kind: "type[Any] | None" = None) -> None:
        self.owner = owner
        self.name = name
        self.kind = kind
        self.ours: object = self  # what take() has put there; until then, never found there

    def is_ours(self) -> bool:
        return bare(self.owner.__dict__.get(self.name)) is bare(self.ours)

    def is_free(self) -> bool:
        return is_stock(bare(self.owner.__dict__.get(self.name)), self.name)

    def take(self, function: "Callable[..., object]") -> None:
        """Stand in. If someone else's patch is here, wait for it to end."""
        waiting.pop(self, None)
        if not self.is_free():
            if not self.is_ours():
                waiting[self] = function
                self.occupant = self.owner.__dict__.get(self.name)
        else:
            self.original = self.owner.__dict__[self.name]
            self.stock = bare(self.original)  # type: ignore[assignment]
            if self.ours is self:  # Only once, since a mock may bring back the one that it found.
                function.__name__ = self.name  # Namespace paths pickle a method by its name.
                self.ours = function if self.kind is None else self.kind(function)
            setattr(self.owner, self.name, self.ours)

    def give_back(self) -> None:
        """Where someone has wrapped our function, it stays, and calls stock while we are off."""
        waiting.pop(self, None)
        if self.is_ours():
            setattr(self.owner, self.name, self.original)

    def obstacle(self) -> str | None:
        return None if self.is_ours() else unknown(self.name)


waiting: "dict[Place, Callable[..., object]]" = {}


def take_vacated_places() -> None:
    for place, function in list(waiting.items()):
        if place.owner.__dict__.get(place.name) is not place.occupant:
            place.take(function)


module_place = Place(bootstrap, "_init_module_attrs")
search_place = Place(PathFinder, "_get_spec", classmethod)
metadata_place = Place(PathFinder, "find_distributions", staticmethod)
code_place = Place(SourceLoader, "get_code", Method)
