"""Size, time and memory of our codec beside others, on the same clouds in one process."""
