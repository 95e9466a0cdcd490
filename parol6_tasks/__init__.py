"""What a calibrated arm is for: picking, and teleoperation."""
