"""From an RGB-D frame to a picked object."""
