"""What outlives a connection: the directory, journals and results, and the channel to workers."""
