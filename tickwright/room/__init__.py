"""Rooms, parties and matchmaking. No clock or socket: callers pass `now` and read the changes."""
