"""The colours and the light of the published scene, for both renderers."""

ARM_GREY = 0.6
TILE_M = 1.0
TILE_COLORS = ((239.0, 239.0, 239.0), (162.0, 186.0, 224.0))
"""RGB as lit: the tile whose corner is the origin and that lies in +x and +y, and the other."""
SKY_COLOR = (255.0, 255.0, 255.0)
TO_LIGHT = (-0.12, 0.25, 0.96)
"""The direction to the sun, in the base frame."""
AMBIENT, SUN, FILL = 0.42, 0.42, 0.34
"""Strengths. The fill light, at the camera, gives shape to the side that the sun does not reach."""
SKY_LEAD = 0.2
"""In a scene, how much brighter than its mean the ambient light from above is."""
PAPER_WHITE = 0.72
"""Stays under 1 in that light: a clipped white would move the edges of a calibration board."""
