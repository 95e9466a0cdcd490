"""Progress with rate and time left: a bar on a terminal, plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.progress import BarColumn, Progress, TextColumn

_BAR_INTERVAL_S, _LINE_INTERVAL_S = 0.1, 2.0


@contextmanager
def progress_display(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the work done and the total."""
    terminal = sys.stdout.isatty()
    # No refresh thread and no redirection: workers are forked while the bar is up.
    bar = Progress(
        BarColumn(),
        TextColumn("{task.description}"),
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("")
    start: tuple[float, int] | None = None
    shown = 0.0

    def update(done: int, total: int) -> None:
        nonlocal start, shown
        now = time.monotonic()
        if start is None:
            start, shown = (now, done), now
        interval = _BAR_INTERVAL_S if terminal else _LINE_INTERVAL_S
        if done == start[1] or (now - shown < interval and done < total):
            return
        shown, rate = now, (done - start[1]) / (now - start[0])
        left = timedelta(seconds=round((total - done) / rate))
        text = f"{done:,}/{total:,} {unit}, {rate:,.{0 if rate >= 10 else 1}f}/s, {left} left"
        if terminal:
            bar.update(task, completed=done, total=total, description=text)
            bar.start()
            bar.refresh()
        else:
            print(text, flush=True)

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()
