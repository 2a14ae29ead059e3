"""All other fields, exactly: time, ring, colour, padding.
Each is predicted by one of a few rules."""
