"""The measurements behind docs/performance.md. Tests run small versions of them."""
