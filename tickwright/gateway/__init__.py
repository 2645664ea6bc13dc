"""Login, rooms, matchmaking and placement. The gateway never loads a game."""
