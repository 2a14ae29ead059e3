"""Size, time and memory of our codec beside others, on the same frames in one process."""
