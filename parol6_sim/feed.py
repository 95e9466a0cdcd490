"""Which generated samples to publish next, so that none is lost and few are in flight."""

from parol6_core.topics import FINISHED, MAX_AHEAD
from parol6_sim.recipe import Recipe

_IN_FLIGHT_BYTES = 24_000_000
_BYTES_PER_PIXEL = {"color": 3, "depth": 2, "mask": 1}


class Feed:
    """Follows the capture node's requests. A request that does not advance asks to send again."""

    def __init__(self, recipe: Recipe) -> None:
        pixels = sum(view.camera.width * view.camera.height for view in recipe.views)
        size = pixels * sum(_BYTES_PER_PIXEL[kind] for kind in ("color", *recipe.config.labels))
        self.window = min(max(_IN_FLIGHT_BYTES // size, 2), MAX_AHEAD)
        self.needed: int | None = None
        self._samples, self._unsent = recipe.config.samples, 0

    @property
    def finished(self) -> bool:
        return self.needed == FINISHED

    def request(self, sample: int) -> None:
        advances = self.needed is not None and sample > self.needed
        self._unsent = max(self._unsent, sample) if advances else sample
        self.needed = sample

    def take(self, most: int) -> range:
        if self.needed is None or self.finished:
            return range(0)
        # A request beyond our count means that the table has rows which its bag still lacks.
        last = self._samples if self.needed < self._samples else self.needed + self.window
        end = min(self._unsent + most, self.needed + self.window, last)
        batch, self._unsent = range(self._unsent, end), max(self._unsent, end)
        return batch
