from tickwright.server.cli import main

main()
