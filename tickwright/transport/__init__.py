"""TCP and KCP behind one connection interface."""
