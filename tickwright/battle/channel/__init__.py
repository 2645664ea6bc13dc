"""A worker's half of the command and query channel."""
