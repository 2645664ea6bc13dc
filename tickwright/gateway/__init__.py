"""Login, rooms and placement. The gateway never loads a game."""
