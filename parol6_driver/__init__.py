"""The physical PAROL6, through the maker's parol6-server, and a USB camera."""
