"""TCP, TLS, WebSocket and KCP, as stacks of byte layers. Start with `layer.pyx`."""
