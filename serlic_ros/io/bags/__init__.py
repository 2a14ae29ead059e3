"""Bags, as streams of records that lose nothing when they are written out again."""
