"""Takes matches' results and backend events to the studio. See docs/backend-events.md."""
