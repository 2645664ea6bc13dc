"""What a store raises."""


class StoreError(Exception):
    """The data folder or the database cannot be used."""
