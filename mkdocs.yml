# The manual. `make docs` builds it into build/manual, and any warning fails the build.
site_name: Tickwright
site_description: An authoritative multiplayer game server in Python
site_dir: build/manual
strict: true
# Each page is NAME.html, so the built site also opens from a folder.
use_directory_urls: false

nav:
  - Home:
      - index.md
      - About Tickwright: about.md
  - Tutorials:
      - install.md
      - first-game.md
      - tutorial.md
      - card-game.md
      - ball-game.md
  - Guides:
      - Make a game:
          - games.md
          - typed-commands.md
          - prediction.md
          - worlds.md
          - sleeping-matches.md
          - testing.md
          - kernels.md
          - replays.md
          - live-games.md
      - Use the combat toolkit:
          - combat.md
          - skills.md
          - space.md
          - content.md
          - td.md
          - moba.md
      - Connect players:
          - browser.md
          - javascript.md
          - csharp.md
          - unity.md
          - godot.md
          - sdk.md
          - channel.md
          - accounts.md
      - Build a backend:
          - embedding.md
          - player-data.md
          - trusted-data.md
          - backend-events.md
          - wallet-and-leaderboards.md
      - Run a server:
          - deployment.md
          - security.md
          - operations.md
          - cluster.md
          - database.md
          - journals.md
          - troubleshooting.md
      - Work on Tickwright:
          - development.md
          - following-an-input.md
          - stress-testing.md
  - Concepts:
      - sync-modes.md
      - how-a-match-runs.md
      - netcode.md
      - failover.md
      - architecture.md
  - Reference:
      - glossary.md
      - commands.md
      - errors.md
      - metrics.md
      - Python API:
          - Overview: api.md
          - sim: api/sim.md
          - sim.fixed: api/fixed.md
          - combat: api/combat.md
          - server: api/server.md
          - clients: api/clients.md
          - testing: api/testing.md
          - protocol: api/protocol.md
          - games.arena: api/arena.md
          - games.swarm: api/swarm.md
          - games.td: api/td.md
          - games.moba: api/moba.md
      - content-files.md
      - protocol.md
      - bytecode.md
      - replay-format.md
      - performance.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The reader's own fonts, so that the site loads nothing from another host.
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

extra_css:
  - stylesheets/manual.css

# Only what a git host renders too.
markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # A heading gets the anchor that a git host gives it.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

hooks:
  - scripts/manual/api_reference.py
  - scripts/manual/repository_links.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            # A native module is read from its .pyi stub, which has the docstrings.
            allow_inspection: false
            docstring_style: null
            show_root_heading: true
            show_root_full_path: false
            show_if_no_docstring: true
            show_bases: false
            show_source: false
            show_symbol_type_heading: true
            separate_signature: true
            show_signature_annotations: true
            signature_crossrefs: true
            line_length: 80
