"""The outside of a frame: its header, checksums and sections,
and the columns into which a cloud's bytes are split."""
