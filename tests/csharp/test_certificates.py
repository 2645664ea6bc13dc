"""Which certificates the C# SDK's TLS accepts, under each runtime."""

import socket
import socketserver
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

from tests.csharp.certificates import (
    authority,
    issue,
    trust_in_the_system,
    write_identity,
    write_pem,
)
from tests.csharp.checks import answers
from tests.csharp.toolchain import RUNTIMES, needs_toolchain
from tickwright.protocol import encode, wire
from tickwright.protocol.frames import FrameDecoder

pytestmark = needs_toolchain

OTHER_NAMES = (x509.DNSName("other.test"),)
EXPIRED = (-9, -1)
REPLIES = {wire.TAG_HELLO: wire.Welcome(version=1), wire.TAG_PING: wire.Pong()}


@contextmanager
def tls_server(path, chain, host):
    """It answers Hello and Ping. Unlike a gateway it sends session tickets, as a proxy may."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*write_identity(path, chain))

    def serve(connection, *_):
        frames = FrameDecoder(1000)
        with suppress(OSError), context.wrap_socket(connection, server_side=True) as stream:
            while data := stream.recv(1000):
                for tag, _ in frames.feed(data):
                    if tag in REPLIES:
                        stream.sendall(encode(REPLIES[tag]))

    class Server(socketserver.TCPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    with Server(("::1" if ":" in host else "127.0.0.1", 0), serve) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@cache
def rsa_key(number):
    return rsa.generate_private_key(65537, 2048)


def own_authority_cases(runtime):
    """By name: the chain that is shown, what is trusted, the host, and part of any refusal."""
    root = authority("root", key=rsa_key(0))
    curve_root = authority("curve root")
    leaf, pinned = issue("leaf", root), issue("pinned")
    curves = "authorities need RSA keys" if runtime == "mono" else None

    def signed(*extensions, **others):
        return [issue("leaf", root, *extensions, **others)], [root], "localhost"

    def through(middle, *above):
        return [issue("leaf", middle), middle, *above], [root], "localhost"

    def for_only(purpose):
        return signed(x509.ExtendedKeyUsage([purpose]))

    not_an_authority = x509.BasicConstraints(False, None)
    elsewhere = x509.NameConstraints([x509.DNSName("other.test")], None)
    last = authority("last", root, key=rsa_key(1), path_length=0)
    refusal = "certificate"
    return {
        "its own authority": ([leaf], [pinned, root], "localhost", None),
        "over IPv6": ([leaf], [root], "[::1]", None),
        "an intermediate": (*through(last), None),
        "an elliptic curve": ([issue("leaf", curve_root)], [curve_root], "localhost", curves),
        "pinned": ([pinned], [pinned], "localhost", None),
        "for a server": (*for_only(ExtendedKeyUsageOID.SERVER_AUTH), None),
        "for a client": (*for_only(ExtendedKeyUsageOID.CLIENT_AUTH), refusal),
        "another authority": ([leaf, root], [pinned], "localhost", "does not lead to"),
        "another name": (*signed(hosts=OTHER_NAMES), "not for localhost"),
        "another address": ([leaf], [root], "127.0.0.1", "not for 127.0.0.1"),
        "expired": (*signed(days=EXPIRED), "out of date"),
        "not yet valid": (*signed(days=(1, 9)), "out of date"),
        "an expired issuer": (
            *through(authority("old", root, key=rsa_key(1), days=EXPIRED)),
            refusal,
        ),
        "an issuer of the same name": (*through(authority("root", key=rsa_key(1))), refusal),
        "a curve of the same name": (
            [issue("leaf", authority("curve root"))],
            [curve_root],
            "localhost",
            refusal,
        ),
        "signed by a server": (
            *through(issue("other", root, not_an_authority, key=rsa_key(1), hosts=OTHER_NAMES)),
            refusal,
        ),
        "signed by a server that does not say what it is": (
            *through(issue("other", root, key=rsa_key(1), hosts=OTHER_NAMES)),
            refusal,
        ),
        "an issuer for other names": (
            *through(authority("narrow", root, elsewhere, key=rsa_key(1))),
            refusal,
        ),
        "too long a chain": (*through(authority("extra", last, key=rsa_key(2)), last), refusal),
    }


def system_cases(root):
    """The same, for a client that is given nothing to trust, on a system that trusts `root`."""
    middle = authority("middle", root)
    refusal = "system does not trust"
    return {
        "the system's authority": ([issue("leaf", middle), middle], [], "localhost", None),
        "unknown to the system": ([issue("leaf")], [], "localhost", refusal),
        "the system's, for another": (
            [issue("a", root, hosts=OTHER_NAMES)],
            [],
            "localhost",
            refusal,
        ),
        "the system's, expired": ([issue("leaf", root, days=EXPIRED)], [], "localhost", refusal),
        "the system's, not the studio's": (
            [issue("leaf", root)],
            [issue("pinned")],
            "localhost",
            "certificate",
        ),
    }


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_only_a_sound_certificate_for_the_host_is_accepted(runtime, tmp_path, monkeypatch):
    system_root = authority("system root")
    trust_in_the_system(system_root, tmp_path, monkeypatch)
    cases = own_authority_cases(runtime) | system_cases(system_root)
    requests, refusals = [], {}
    with ExitStack() as servers:
        for number, (name, (chain, trusted, host, refusal)) in enumerate(cases.items()):
            port = servers.enter_context(tls_server(tmp_path / f"{number}.pem", chain, host))
            trust = f" {write_pem(tmp_path / f'{number}.trusted', trusted)}" if trusted else ""
            requests.append(f"connect tls://{host}:{port}{trust}")
            refusals[name] = refusal
        outcomes = dict(zip(refusals, answers(runtime, requests), strict=True))
    print(*outcomes.items(), sep="\n")
    for name, refusal in refusals.items():
        assert outcomes[name].startswith("refused" if refusal else "allocated"), name
        assert (refusal or "") in outcomes[name], name
