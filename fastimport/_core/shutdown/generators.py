"""Generators and coroutines, whose finalizer throws GeneratorExit into them."""

from fastimport._core.system.unpatched import VERSION_INFO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import AsyncGeneratorType, CodeType, CoroutineType, GeneratorType
    from typing import Any


def handlers_at(code: "CodeType", offset: int) -> list[int]:
    """Return the offset of the handler that covers an instruction, if one does.

    CPython's InternalDocs/exception_handling.md has the format: four numbers for each range of
    instructions, in bytes of six bits each, where the seventh bit says that another follows.
    """
    numbers, number = [], 0
    for byte in code.co_exceptiontable:
        number = number << 6 | byte & 63
        if not byte & 64:
            numbers.append(2 * number)
            number = 0
    ranges = zip(numbers[::4], numbers[1::4], numbers[2::4], strict=True)
    return [handler for start, size, handler in ranges if start <= offset < start + size]


def check_generator(generator: "GeneratorType[Any]", native: type) -> str | None:
    if not generator.gi_suspended:
        return None
    code, frame = generator.gi_code, generator.gi_frame
    assert frame is not None
    # From 3.12, a generator ends in a handler of two instructions that is only for StopIteration.
    harmless = [[], [len(code.co_code) - 4]] if VERSION_INFO >= (3, 12) else [[]]
    # GeneratorExit is raised at the yield, or in some versions at the instruction after it.
    around = [handlers_at(code, frame.f_lasti + step) in harmless for step in (0, 2)]
    if generator.gi_yieldfrom is None and False not in around:
        return None
    return f"the generator {code.co_qualname} is suspended in a try, a with or a yield from"


def check_coroutine(coroutine: "CoroutineType[Any, Any, Any]", native: type) -> str | None:
    is_finished = coroutine.cr_frame is None
    return None if is_finished else f"the coroutine {coroutine.cr_code.co_qualname} is unfinished"


def check_async_generator(generator: "AsyncGeneratorType[Any, Any]", native: type) -> str | None:
    is_finished = generator.ag_frame is None
    return None if is_finished else f"the generator {generator.ag_code.co_qualname} is unfinished"
