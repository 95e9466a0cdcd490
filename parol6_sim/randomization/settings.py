"""The ranges under `randomize`. config/randomized.yaml holds their defaults and their meaning."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from parol6_core.schema import Schema


def _pair(value: Any) -> Any:
    """One number is a range with no width."""
    return value if isinstance(value, list | tuple) else (value, value)


def _within(least: float, most: float) -> AfterValidator:
    def check(span: tuple[float, float]) -> tuple[float, float]:
        if span[0] > span[1]:
            raise ValueError(f"it runs from {span[0]:g} down to {span[1]:g}. Swap them.")
        if span[0] < least or span[1] > most:
            raise ValueError(f"{list(span)} is not within {least:g} to {most:g}. Check the unit.")
        return span

    return AfterValidator(check)


Span = Annotated[tuple[float, float], BeforeValidator(_pair)]
Count = Annotated[tuple[int, int], BeforeValidator(_pair)]
Share = Annotated[float, Field(ge=0, le=1)]
Shares = Annotated[Span, _within(0, 1)]
Size = Annotated[Span, _within(0.005, 0.6)]


class Cameras(Schema):
    distance_m: Annotated[Span, _within(0.3, 10)]
    elevation_deg: Annotated[Span, _within(0, 90)]
    azimuth_deg: Annotated[Span, _within(-360, 360)]
    aim_m: Annotated[Span, _within(0, 1)]
    roll_deg: Annotated[Span, _within(-180, 180)]
    hfov_deg: Annotated[Span, _within(5, 120)]
    cut_off_share: Share


class Links(Schema):
    saturation: Shares
    brightness: Shares
    roughness: Shares
    metalness: Shares
    textured_share: Share
    own_look_share: Share


class Surroundings(Schema):
    room_m: Annotated[Span, _within(3, 20)]
    table_m: Annotated[Span, _within(0.5, 3)]
    furniture: Annotated[Count, _within(0, 50)]
    photo_share: Share


class Lights(Schema):
    count: Annotated[Count, _within(1, 8)]
    elevation_deg: Annotated[Span, _within(5, 90)]
    strength: Annotated[Span, _within(0, 5)]
    ambient: Annotated[Span, _within(0, 2)]
    temperature_k: Annotated[Span, _within(1800, 15000)]
    with_shadows: Annotated[Count, _within(0, 8)]


class Distractors(Schema):
    count: Annotated[Count, _within(0, 100)]
    size_m: Size


class Occluders(Schema):
    share: Share
    size_m: Size


class Antialiasing(Schema):
    samples: Annotated[Count, _within(1, 5)]


class Distortion(Schema):
    k1: Annotated[Span, _within(-0.4, 0.4)]
    k2: Annotated[Span, _within(0, 0.4)]
    tangential: Annotated[Span, _within(-0.01, 0.01)]


class Blur(Schema):
    sigma_px: Annotated[Span, _within(0, 10)]


class Exposure(Schema):
    gain: Annotated[Span, _within(0.01, 10)]


class Noise(Schema):
    sigma: Annotated[Span, _within(0, 100)]


class Depth(Schema):
    noise_m: Annotated[Span, _within(0, 0.1)]
    holes_share: Shares
    edge_holes_share: Shares


class Randomization(Schema):
    """A part that is None is off. Their order numbers the random streams, so add at the end."""

    cameras: Cameras | None = None
    links: Links | None = None
    surroundings: Surroundings | None = None
    lights: Lights | None = None
    distractors: Distractors | None = None
    occluders: Occluders | None = None
    antialiasing: Antialiasing | None = None
    distortion: Distortion | None = None
    blur: Blur | None = None
    exposure: Exposure | None = None
    noise: Noise | None = None
    depth: Depth | None = None
