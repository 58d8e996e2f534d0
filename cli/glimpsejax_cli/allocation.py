"""Having the C library reuse freed memory.

By default glibc hands each batch's buffers back to the system, which clears them again page by
page for the next batch. The setting holds for a whole process, so only the command line makes it.
"""

import ctypes
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from malloc.h
_MEGABYTES = {_TRIM_THRESHOLD: 256, _TOP_PAD: 64, _MMAP_THRESHOLD: 32}


def reuse_freed_memory() -> None:
    """Keep freed blocks of up to 32 MB for later ones."""
    if platform.libc_ver()[0] == "glibc":
        for setting, megabytes in _MEGABYTES.items():
            ctypes.CDLL(None).mallopt(setting, megabytes << 20)
