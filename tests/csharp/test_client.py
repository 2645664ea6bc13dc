"""The C# client and its wire code, with no server."""

import json
import re

import pytest
from google.protobuf.json_format import ParseDict

from tests.csharp.checks import SOURCES, answers
from tests.csharp.toolchain import ROOT, RUNTIMES, needs_toolchain, sources_in
from tickwright.protocol import wire
from tickwright.protocol.frames import FrameDecoder, decode

pytestmark = needs_toolchain

CHECKS = [
    name
    for path in sources_in(SOURCES)
    for name in re.findall(r"public static void (\w+)\(\)", path.read_text())
]
GOLDEN_FRAMES = json.loads((ROOT / "proto/golden_frames.json").read_text())
STREAMS = json.loads((ROOT / "proto/golden_client.json").read_text())["streams"]
PIECE_BYTES = (1, 1 << 20)
# One stream, and then the same backwards, so that each reused message has held something else.
FRAMES = GOLDEN_FRAMES["frames"] + GOLDEN_FRAMES["frames"][::-1]
ALL_FRAMES = "".join(each["frame"] for each in FRAMES)


@pytest.fixture(scope="module", params=RUNTIMES)
def answer(request):
    """By request. They are all asked of one process, since starting it is most of the work."""
    streams = [ALL_FRAMES, *(each["stream"] for each in STREAMS)]
    requests = [f"check {name}" for name in CHECKS]
    requests += [f"recode {stream} {size}" for stream in streams for size in PIECE_BYTES]
    requests += [f"room {each['frame']}" for each in GOLDEN_FRAMES["room_changes"]]
    return dict(zip(requests, answers(request.param, requests), strict=True))


def message_in(frame_hex):
    ((tag, payload),) = FrameDecoder(1 << 20).feed(bytes.fromhex(frame_hex))
    return decode(tag, payload)


def expected(case):
    return ParseDict(case["message"], getattr(wire, case["type"])())


@pytest.mark.parametrize("name", CHECKS)
def test_on_a_virtual_clock(answer, name):
    assert answer[f"check {name}"] == "ok"


@pytest.mark.parametrize("size", PIECE_BYTES)
def test_every_golden_frame_is_read_and_written(answer, size):
    written = answer[f"recode {ALL_FRAMES} {size}"].split()
    assert [message_in(each) for each in written] == [expected(each) for each in FRAMES]


@pytest.mark.parametrize("size", PIECE_BYTES)
def test_golden_streams_give_their_messages_and_errors(answer, size):
    for case in STREAMS:
        words = answer[f"recode {case['stream']} {size}"].split()
        if "error" in case:
            assert words.pop() == f"!{wire.ErrorCode.Value(case['error'])}", case["name"]
        messages = [expected(each) for each in case["messages"]]
        assert [message_in(each) for each in words] == messages, case["name"]


def test_room_changes_lead_to_the_golden_states(answer):
    for step in GOLDEN_FRAMES["room_changes"]:
        assert message_in(answer[f"room {step['frame']}"]) == message_in(step["state"])
