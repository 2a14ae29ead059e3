"""`verify`: whether the originals can be deleted.

It reads them with code of its own, so that it sees what `compress`'s readers have missed.
"""
