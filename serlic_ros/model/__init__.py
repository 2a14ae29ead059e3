"""The Mamba network at run time: its kernels, its weight files and the shipped models."""
