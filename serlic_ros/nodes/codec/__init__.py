"""The encoder and decoder nodes. Start with encoder.py and decoder.py:
the other files are the queue, the threads and the diagnostics that the two share."""
