"""Sending a person to the page, for `play` and `replay view`."""

import os
import socket
import sys
import threading
import webbrowser
from typing import Annotated

import typer

NoBrowserFlag = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]

_ANY_HOST = {"//0.0.0.0:": "//127.0.0.1:", "//[::]:": "//[::1]:"}


def show_page(invitation: str, url: str, *, open_browser: bool) -> None:
    """Print a page's addresses, and open it in a browser if asked and there is a desktop."""
    local = remote = url
    for wildcard, loopback in _ANY_HOST.items():
        local = local.replace(wildcard, loopback)
        remote = remote.replace(wildcard, f"//{socket.gethostname()}:")
    print(f"{invitation}: {local}", flush=True)
    if local != url:
        print(f"From another computer, by this one's name or address: {remote}", flush=True)
    print("Press Ctrl-C to stop.", flush=True)
    if open_browser and _has_desktop():
        # Some browsers' launchers do not return until the browser closes.
        threading.Thread(target=webbrowser.open, args=[local], daemon=True).start()


def _has_desktop() -> bool:
    """Whether there is a desktop. Without one, `webbrowser` would take over this terminal."""
    named = any(os.environ.get(each) for each in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    return named or sys.platform in ("darwin", "win32")
