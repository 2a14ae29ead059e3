# What a decoder tells the encoder about a limited topic, on <that topic>/_ack.

# Random, and new with each subscription: it tells one viewer from the next.
uint64 viewer

# Of the last CompressedCloud that has arrived, or 0.
uint64 sequence

# How long ago that one arrived. The two machines' clocks need not agree.
float32 held_seconds

# The sequence of the last preview that lacked its reference, or 0. A key frame is the cure.
uint64 skipped
