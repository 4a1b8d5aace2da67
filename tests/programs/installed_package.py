"""A library that the tests install as `package`, in front of native_library.c."""

import ctypes
import functools
from collections.abc import Callable

native = ctypes.CDLL("./site-packages/libnative.so")
# The same, called with the interpreter lock held.
locked = ctypes.PyDLL("./site-packages/libnative.so")


def checked(function: Callable[[], None]) -> Callable[[], None]:
    @functools.wraps(function)
    def wrapper() -> None:
        function()

    return wrapper


@checked
def once() -> None:
    native.launch_and_wait()  # inside


def thrice(library: ctypes.CDLL) -> None:
    for _ in range(3):
        library.launch_and_wait()


generated = eval(compile("lambda: once()", "<generated>", "eval"))
