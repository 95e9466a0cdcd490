"""A session by keyboard: the operator jogs, and takes each sample."""

from collections.abc import Callable, Iterable

from parol6_calib.detection import detect
from parol6_calib.live import sampling
from parol6_calib.live.advice import still_missing
from parol6_calib.live.approach import travel, way_to
from parol6_calib.live.jogging import KEYS, Jog
from parol6_calib.live.notebook import Album, Moved, Notebook
from parol6_calib.live.sighting import grey
from parol6_core.devices import Imager
from parol6_core.errors import Refusal
from parol6_core.guard import GuardedArm
from parol6_core.results import HandEyeResult

HELP = f"""{KEYS}
  Enter   take a sample; Backspace drops the last
  s       solve and end; q ends without solving; Ctrl-C stops the arm and ends"""
_RESUMING = "Press Enter first: the arm goes to the first pose, to check that nothing has moved."


def run_manual(
    arm: GuardedArm,
    imager: Imager | None,
    book: Notebook,
    keys: Iterable[str],
    say: Callable[[str], None],
    show: Callable[[str], None],
    calibration: HandEyeResult | None = None,
) -> bool:
    """Whether the operator asked to solve. `show` gets the state before each key is read."""
    jog = Jog(arm)
    if not isinstance(book, Album):
        jog.learn_tip(book, calibration)
    advice = _RESUMING if isinstance(book, Album) and book.unchecked else still_missing(book)
    say(f"{HELP}\n{len(book)} samples so far. {advice}")
    show(_state(jog, imager, book))
    for key in keys:
        if key in ("s", "q"):
            return key == "s"
        try:
            if key in ("\r", "\n") and isinstance(book, Album):
                assert imager is not None
                q = arm.joints()
                goal, through = (book.q[0], book.q[:0:-1]) if book.unchecked else (q, [])
                travel(arm, way_to(arm.guard, q, goal, through) or [])
                say(sampling.add_view(book, arm, imager))
            elif key in ("\r", "\n"):
                say(sampling.add_touch(book, arm))
                jog.learn_tip(book, calibration)
            elif key in ("\x7f", "\b"):
                say(sampling.drop_last(book))
            else:
                jog.press(key)
        except Moved:
            raise
        except Refusal as refusal:
            say(str(refusal))
        show(_state(jog, imager, book))
    return False


def _state(jog: Jog, imager: Imager | None, book: Notebook) -> str:
    if imager is None or not isinstance(book, Album):
        return str(jog)
    image = grey(imager.grab())
    if (found := detect(image, book.target)) is None:
        return f"{jog}; no target in view"
    across, down = found.pixels.mean(axis=0) / image.shape[::-1]
    return f"{jog}; target {across:.0%} across, {down:.0%} down"
