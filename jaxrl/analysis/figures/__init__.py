"""Each function here returns a matplotlib Figure, and leaves pyplot alone."""
