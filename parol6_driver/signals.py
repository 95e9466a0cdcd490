"""A move outlives the program that asked for it, so every way of ending has to stop the arm."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def _replace_handlers(handler: Callable[[int, Any], None]) -> dict[int, Any]:
    """Give the handlers that were there. Only the main thread has any; ignored signals stay so."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    heeded = [n for n in _ENDINGS if signal.getsignal(n) not in (signal.SIG_IGN, None)]
    return {number: signal.signal(number, handler) for number in heeded}


@contextmanager
def signals_held(deliver: bool = True) -> Iterator[None]:
    """No signal cuts the block short. The first one is delivered afterwards."""
    held: list[int] = []
    previous = _replace_handlers(lambda number, _: held.append(number))
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if held and deliver:
            signal.raise_signal(held[0])


@contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Inside the block, a signal calls `stop` before it does what it did before."""
    previous: dict[int, Any] = {}
    inside = True

    def handle(number: int, frame: Any) -> None:
        if inside:
            with signals_held(deliver=False):
                stop()
        if not callable(earlier := previous.get(number)):
            raise SystemExit(128 + number)
        earlier(number, frame)

    previous.update(_replace_handlers(handle))
    try:
        yield
    finally:
        inside = False
        if threading.current_thread() is threading.main_thread():
            for number, handler in previous.items():
                if signal.getsignal(number) is handle:
                    signal.signal(number, handler)
