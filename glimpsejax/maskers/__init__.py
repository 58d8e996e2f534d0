"""Maskers: their names, the speech spectrum, babble, and the segments that tokens are given."""
