"""Renderers: ours, which is fast, and PyBullet's, which is the reference."""
