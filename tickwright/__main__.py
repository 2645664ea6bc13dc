"""Runs the command line as `python -m tickwright`."""

from tickwright.server.cli import main

main()
