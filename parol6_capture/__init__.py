"""The dataset format: writing, reading and verification."""
