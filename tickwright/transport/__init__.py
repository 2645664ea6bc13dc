"""TCP, KCP and WebSocket behind one connection interface."""
