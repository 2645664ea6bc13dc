"""Fails unless the installed package has the page, the SDK and arena's view."""

from tickwright.games.arena import game
from tickwright.server.site import Site
from tickwright.server.view_folder import read_views

site = Site()
for path in ("/", "/page/style.css", "/sdk/index.js"):
    if site.find(path) is None:
        raise SystemExit(f"the installed package does not serve {path}")
if "paint.js" not in read_views([game])[game.name].inline:
    raise SystemExit("the installed package lacks a file of arena's view")
