"""The dataset format: writing, reading, capture, verification and export."""
