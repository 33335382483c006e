"""Generators and coroutines, whose finalizer throws GeneratorExit into them."""

from fastimport._core.system.unpatched import VERSION_INFO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import AsyncGeneratorType, CodeType, CoroutineType, GeneratorType
    from typing import Any

idle_places: set[tuple[int, int]] = set()  # the id of a code object, and an offset in it


def handler_at(code: "CodeType", offset: int) -> int | None:
    """Return the offset of the handler that covers an instruction.

    CPython's InternalDocs/exception_handling.md has the format: four numbers for each range of
    instructions, in bytes of six bits each, where the seventh bit says that another follows.
    """
    numbers, number = [], 0
    for byte in code.co_exceptiontable:
        number = number << 6 | byte & 63
        if not byte & 64:
            numbers.append(2 * number)
            number = 0
    for start, size, handler in zip(numbers[::4], numbers[1::4], numbers[2::4], strict=True):
        if start <= offset < start + size:
            return handler
    return None


def catches_nothing(code: "CodeType", offset: int) -> bool:
    # From 3.12, a generator ends in a handler of two instructions that is only for StopIteration.
    harmless = {None, len(code.co_code) - 4 if VERSION_INFO >= (3, 12) else None}
    # GeneratorExit is raised at the yield, or in some versions at the instruction after it.
    return {handler_at(code, offset), handler_at(code, offset + 2)} <= harmless


def check_generator(generator: "GeneratorType[Any]", native: type) -> str | None:
    frame = generator.gi_frame if generator.gi_suspended else None
    if frame is None:
        return None
    code = generator.gi_code
    place = id(code), frame.f_lasti
    if generator.gi_yieldfrom is None and (place in idle_places or catches_nothing(code, place[1])):
        idle_places.add(place)
        return None
    return f"the generator {code.co_qualname} is suspended in a try, a with or a yield from"


def check_coroutine(coroutine: "CoroutineType[Any, Any, Any]", native: type) -> str | None:
    is_finished = coroutine.cr_frame is None
    return None if is_finished else f"the coroutine {coroutine.cr_code.co_qualname} is unfinished"


def check_async_generator(generator: "AsyncGeneratorType[Any, Any]", native: type) -> str | None:
    is_finished = generator.ag_frame is None
    return None if is_finished else f"the generator {generator.ag_code.co_qualname} is unfinished"
