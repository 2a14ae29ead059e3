"""What several parts of the codec need:
portable maths, the adaptive filter, and dictionaries of values."""
