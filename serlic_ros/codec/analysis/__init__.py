"""The encoder's fits and trials, which decide how a cloud is coded.
Nothing here defines the format, and no decoder imports it."""
