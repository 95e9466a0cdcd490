"""The `parol6` command. Commands import what they need late, so that it starts fast."""
