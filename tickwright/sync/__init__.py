"""Both halves of both feeds, input timing, and the journal format. No sockets and no clock."""
