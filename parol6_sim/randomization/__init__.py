"""Domain randomisation: each sample gets a scene and cameras of its own."""
