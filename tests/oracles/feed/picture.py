"""What one viewer knows at one tick."""

import numpy as np

# A row holds these, then for each column its value and its motion: its change at the last update.
ID, AS_OF, VALUES = range(3)


class Picture:
    """Every table's rows in one matrix, each table in order of id."""

    def __init__(self, schema, rows=0):
        self.tick = 0
        self.starts = np.zeros(len(schema.tables) + 1, np.int64)
        self.rows = np.zeros((rows, VALUES + 2 * schema.max_width), np.int64)

    def reserve(self, rows):
        """Make room, at the cost of the contents."""
        if len(self.rows) < rows:
            self.rows = np.zeros((2 * rows, self.rows.shape[1]), np.int64)

    def table(self, place):
        return self.rows[self.starts[place] : self.starts[place + 1]]
