"""One file per algorithm, the settings they share, and presets."""
