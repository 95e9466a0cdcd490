"""Move the arm by hand, with help from the camera."""
