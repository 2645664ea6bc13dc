"""What the lobby does for each request of a player's. `lobby_requests.py` runs these handlers.

Each module has one topic, and ends with a table of its handlers by type of request.
"""
