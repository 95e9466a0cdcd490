"""The PAROL6: its description, kinematics, body and collisions."""
