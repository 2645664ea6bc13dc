"""The room state machine. It has no clock or socket: callers pass `now` and read the changes."""
