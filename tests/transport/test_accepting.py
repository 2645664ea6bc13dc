import asyncio
import errno
import socket
from contextlib import ExitStack

import pytest

from tickwright.transport.accepting import accept_streams


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_a_crowd_is_accepted_in_a_few_turns_of_the_loop(loop):
    accepted = []

    class Visitor(asyncio.Protocol):
        def connection_made(self, transport):
            accepted.append(transport)

    async def main():
        stop, port = await accept_streams(Visitor, "127.0.0.1", 0)
        with pytest.raises(OSError) as taken:
            await accept_streams(Visitor, "127.0.0.1", port)
        assert taken.value.errno == errno.EADDRINUSE
        with ExitStack() as stack:
            for _ in range(100):
                stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            for _ in range(20):
                await asyncio.sleep(0)
            assert len(accepted) == 100
            for each in accepted:
                each.abort()
        stop()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))

    with asyncio.Runner(loop_factory=pytest.importorskip(loop).new_event_loop) as runner:
        runner.run(main())
