"""The command and query channel in other protocols. Each module needs its extra."""
