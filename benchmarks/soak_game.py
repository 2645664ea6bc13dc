"""What most of the soak's rooms play: swarm, at four ticks a second."""

from dataclasses import replace

from tickwright.games import swarm

game = replace(swarm.game, name="slow_swarm", tick_hz=4)
