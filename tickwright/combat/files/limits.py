"""What content may not exceed. Each is far above real use, and keeps a stray file from stalling."""

MAX_FILES = 10_000
MAX_FILE_BYTES = 8 << 20
MAX_FOLDER_BYTES = 64 << 20
MAX_UNPACKED_BYTES = 32 << 20
MAX_ROWS = 20_000
MAX_COLUMNS = 256
MAX_CELLS = 500_000
MAX_DEPTH = 32
MAX_TILES = 1 << 22
MAX_OBJECTS = 20_000
MAX_POINTS = 1_000_000


class Unreadable(Exception):
    """Ends the reading of a file, or of one item in it. `where` is the place within the file."""

    def __init__(self, message: str, where: str = "") -> None:
        super().__init__(message)
        self.where = where
