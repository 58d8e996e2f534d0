"""Listeners' data: reading it, and matching its labels to a study's."""
