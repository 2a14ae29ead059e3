"""Checks of the machine, for `serlic doctor`. Each must load where the codec does not."""
