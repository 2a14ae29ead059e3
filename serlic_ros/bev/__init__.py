"""The bird's-eye-view autoencoder: a scan as a short vector, and a rough picture from that."""

import os


def use_one_blas_thread() -> None:
    """Call it before NumPy is imported. For matrices this small, more threads only spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
