"""What the arm, the room and the things in it are made of."""

from parol6_core.arm.kinematics import LINKS
from parol6_sim.randomization import settings
from parol6_sim.randomization.dice import Dice
from parol6_sim.randomization.patterns import KINDS, VARIANTS, pattern
from parol6_sim.render.scene import Material

# For each use: the patterns, and the range of one repeat's width (m).
_USES = {
    "floor": (("wood", "wood", "tiles", "stone", "cloth"), (1.0, 2.2)),
    "wall": (("plaster", "plaster", "plaster", "bricks", "tiles", "cloth"), (0.9, 1.6)),
    "table": (("wood", "wood", "wood", "plaster", "stone", "cloth"), (0.5, 1.2)),
    "furniture": (("wood", "plaster", "shelves", "shelves", "print"), (1.0, 1.6)),
    "thing": (("print", "print", "plaster", "plaster", "wood", "cloth"), (0.08, 0.25)),
}
_HAS_COLOR = ("wood", "bricks", "print", "shelves")


def material(use: str, seed: int, dice: Dice) -> Material:
    kinds, widths = _USES[use]
    kind, small = dice.pick(kinds), use == "thing"
    saturation = (0, 0.1) if kind in _HAS_COLOR else (0.1, 1) if small else (0, 0.35)
    return Material(
        dice.color(saturation, (0.75, 1) if use == "wall" else (0.5, 1)),
        dice.between(0.25, 0.9) if small or use == "table" else 1.0,
        float(small and dice.chance(0.15)),
        pattern(seed, kind, dice.count(0, VARIANTS - 1)),
        dice.between(*widths),
    )


def arm_materials(ranges: settings.Links, seed: int, dice: Dice) -> list[Material]:
    """For base_link..L6, and then for the jaws."""

    def draw() -> Material:
        kind, variant = dice.pick(list(KINDS)), dice.count(0, VARIANTS - 1)
        return Material(
            dice.color(ranges.saturation, ranges.brightness),
            dice.between(*ranges.roughness),
            dice.between(*ranges.metalness),
            pattern(seed, kind, variant) if dice.chance(ranges.textured_share) else None,
            dice.between(0.05, 0.4),
        )

    filaments = [draw(), draw()]
    return [
        draw() if dice.chance(ranges.own_look_share) else dice.pick(filaments)
        for _ in range(len(LINKS) + 1)
    ]
