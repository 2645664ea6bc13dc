"""`tickwright generate`: source code that gives a client the types of one game.

`description.py` says what a client sees of a game, in no language's terms. Each language has a
module that turns that into files, and an entry in `output.LANGUAGES`.
"""
