"""The value that stands for no seat and no team."""

NONE = -1
