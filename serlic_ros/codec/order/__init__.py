"""Which scan line each point is on, and where in it.
All prediction runs along these lines."""
