"""A gateway's half of the command and query channel. See docs/channel.md."""
