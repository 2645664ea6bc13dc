"""The simulation's core and the state feed as they were released, in plain Python.

The native code must give what these give, or released replays and clients would disagree with it.
Never change one to make a test pass.
"""
