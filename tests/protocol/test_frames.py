import os
import struct

import jwt
import lz4.block
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.play import refused
from tickwright.protocol import FrameDecoder, decode, encode, wire
from tickwright.protocol.tickets import Admission, Signer, User


def test_a_frame_is_tag_length_and_protobuf():
    assert encode(wire.Hello(min_version=1, max_version=2)).hex(" ") == "20 00 00 00 04 08 01 10 02"


def test_compression_starts_at_128_bytes_and_only_when_smaller():
    assert encode(wire.Say(text="a" * 125))[0] == wire.TAG_SAY
    assert encode(wire.Checkpoint(state=os.urandom(500)))[0] == wire.TAG_CHECKPOINT
    message = wire.Say(text="a" * 126)
    packed = encode(message)
    assert (packed[0], packed[5:9]) == (wire.TAG_SAY | 0x80, struct.pack("<I", 128))
    assert lz4.block.decompress(packed[9:], uncompressed_size=128) == message.SerializeToString()


@given(st.lists(st.text("ab", max_size=400), max_size=8), st.integers(1, 50))
def test_frames_survive_any_splitting(texts, size):
    messages = [wire.Say(text=text) for text in texts]
    stream, decoder = b"".join(map(encode, messages)), FrameDecoder(1000)
    pieces = [stream[start : start + size] for start in range(0, len(stream), size)]
    assert [decode(*frame) for piece in pieces for frame in decoder.feed(piece)] == messages


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"\x3d\xff\xff\xff\xff", wire.TOO_LARGE),
        (b"\xbd\x00\x00\x00\x05\xff\xff\xff\x7f\x00", wire.TOO_LARGE),
        (b"\xbd\x00\x00\x00\x06\x10\x00\x00\x00\xff\xff", wire.MALFORMED),
        (b"\xbd\x00\x00\x00\x01\x10", wire.MALFORMED),
        (b"\x3d\x00\x00\x00\x01\xff", wire.MALFORMED),
        (b"\x1f\x00\x00\x00\x00", wire.UNKNOWN_TAG),
    ],
)
def test_bad_frames_have_codes(data, code):
    with refused(code):
        for frame in FrameDecoder(1000).feed(data):
            decode(*frame)


def test_tickets_expire_and_cannot_be_forged_or_swapped():
    now = [1000]
    signer, admission = Signer(b"k" * 64, lambda: now[0]), Admission("m", 3, 1, "u")
    ticket = signer.ticket(admission)
    assert signer.read_ticket(ticket) == admission
    claims = jwt.decode(ticket, options={"verify_signature": False})
    for wrong in (
        Signer(b"x" * 64, lambda: 1000).ticket(admission),
        jwt.encode(claims, None, "none"),
        jwt.encode(claims, b"k" * 64, "HS512"),
        signer.token(User("u", "ada")),
        "",
    ):
        with refused(wire.BAD_TICKET, "not a ticket"):
            signer.read_ticket(wrong)
    now[0] += 61
    with refused(wire.BAD_TICKET, "expired"):
        signer.read_ticket(ticket)
