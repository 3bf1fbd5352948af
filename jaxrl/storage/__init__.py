"""A sweep's folder on disk. Nothing here imports JAX or runs anything that a folder names."""
