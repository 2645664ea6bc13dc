"""Keeps a child process's pipes to its parent out of the reach of the code that it loads."""

import os


def take_parent_pipes() -> tuple[int, int]:
    """Move standard input and output to new descriptors, and return those.

    A game's module may read or print as it is imported. From now on it reads nothing, and prints to
    standard error. On Windows this also prevents a hang: SciPy's and NumPy's libraries examine
    standard input as they load, which has to wait while another thread is reading the same pipe.
    """
    from_parent = os.dup(0)
    to_parent = os.dup(1)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    return from_parent, to_parent
