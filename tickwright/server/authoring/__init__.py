"""Tools for people who write games: a new project, checks, typed names and a catalogue."""
