"""A simulated cell that errs like a real one, behind the arm and camera protocols."""

from parol6_sim.cell.devices import SimArm, SimImager
from parol6_sim.cell.world import SimCell

__all__ = ["SimArm", "SimCell", "SimImager"]
