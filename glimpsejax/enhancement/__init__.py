"""Speech reshaped so that more of it is glimpsed."""
