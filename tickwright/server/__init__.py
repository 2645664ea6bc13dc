"""The command line, settings, and the supervisor that runs a gateway and its workers."""
