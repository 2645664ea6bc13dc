"""Fails unless the installed package serves the page, the SDK and arena's view."""

from tickwright.games.arena import game
from tickwright.server.site import Site, read_views

site = Site()
site.view_of = read_views([game]).get
for path in ("/", "/page/style.css", "/sdk/index.js", "/games/arena/movement.js"):
    if site.find(path) is None:
        raise SystemExit(f"the installed package does not serve {path}")
