import json

import pytest

from tests.browser.motion_vectors import GOLDEN_MOTION, Player
from tests.browser.vectors import GOLDEN, as_json, decoded_states, messages_in, unpublished
from tests.support.pitch import pitch
from tickwright.clients.room_changes import changed_room
from tickwright.protocol import encode, wire
from tickwright.protocol.frames import COMPRESSED

golden = json.loads(GOLDEN.read_text())


def test_each_frame_is_its_message():
    for sample in golden["frames"]:
        frame = bytes.fromhex(sample["frame"])
        (message,) = messages_in(frame)
        assert (type(message).__name__, as_json(message)) == (sample["type"], sample["message"])
        assert frame[0] & COMPRESSED or encode(message) == frame


def test_every_message_and_field_is_published():
    assert unpublished(golden["frames"]) == [], "run `python -m tests.browser.vectors`"
    assert any(int(each["frame"][:2], 16) & COMPRESSED for each in golden["frames"])


def test_each_room_change_leads_to_its_state():
    room = None
    for step in golden["room_changes"]:
        pushed, whole = messages_in(bytes.fromhex(step["frame"] + step["state"]))
        room = changed_room(room, pushed) if isinstance(pushed, wire.RoomChange) else pushed
        assert room == whole


def test_the_state_feed_decodes_to_its_tables():
    feed = golden["state_feed"]
    frames = [each["frame"] for each in feed["states"]]
    assert decoded_states(feed["joined"], frames) == feed["states"]


@pytest.mark.parametrize("game", [pitch, None], ids=["with the game", "from its bytecode"])
def test_the_motion_script_is_drawn_as_published(game):
    script = json.loads(GOLDEN_MOTION.read_text())
    player = Player(script["joined"], game)
    for step in script["steps"]:
        assert player.take(step) == step
