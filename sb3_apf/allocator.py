"""Keeping freed memory for reuse."""

import ctypes
import platform
from functools import cache

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
MEBIBYTE = 2**20


@cache
def keep_freed_memory() -> None:
    """Stop glibc handing each update's activations back to the kernel, which would zero them again for the next."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 * MEBIBYTE)
        mallopt(M_TRIM_THRESHOLD, 256 * MEBIBYTE)
