"""The mechanisms that run definitions on a world's tables."""
