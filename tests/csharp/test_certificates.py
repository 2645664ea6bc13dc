"""Which certificates the C# SDK's TLS accepts, under each runtime."""

import socket
import socketserver
import ssl
import threading
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.csharp.checks import answers
from tests.csharp.toolchain import RUNTIMES, needs_toolchain
from tickwright.protocol import encode, wire
from tickwright.protocol.frames import FrameDecoder

pytestmark = needs_toolchain

PEM = serialization.Encoding.PEM
NAMES = (x509.DNSName("localhost"), x509.IPAddress(ip_address("::1")))
REPLIES = {wire.TAG_HELLO: wire.Welcome(version=1), wire.TAG_PING: wire.Pong()}


class Issued(NamedTuple):
    certificate: x509.Certificate
    key: object


def issue(name, issuer=None, *, key=None, is_authority=False, hosts=NAMES, days_left=1):
    key, now = key or ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer_name = issuer.certificate.subject if issuer else subject
    builder = (
        x509.CertificateBuilder(issuer_name, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=9))
        .not_valid_after(now + timedelta(days=days_left))
        .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
    )
    if not is_authority:
        builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
    return Issued(builder.sign(issuer.key if issuer else key, hashes.SHA256()), key)


def write_pem(path, chain):
    path.write_bytes(b"".join(each.certificate.public_bytes(PEM) for each in chain))
    return path


@contextmanager
def tls_server(path, chain, host):
    """It answers Hello and Ping. Unlike a gateway it sends session tickets, as a proxy may."""
    plain_key = (PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_suffix(".key").write_bytes(chain[0].key.private_bytes(*plain_key))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(write_pem(path, chain), path.with_suffix(".key"))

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


def cases(runtime):
    """By name: the chain that is shown, what is trusted, the host, and part of any refusal."""
    keys = [rsa.generate_private_key(65537, 2048) for _ in range(2)]
    root = issue("root", key=keys[0], is_authority=True)
    middle = issue("middle", root, key=keys[1], is_authority=True)
    old_middle = issue("old middle", root, key=keys[1], is_authority=True, days_left=-1)
    impostor = issue("root", key=keys[1], is_authority=True)
    curve_root = issue("curve root", is_authority=True)
    other_server = issue("other", root, key=keys[1], hosts=[x509.DNSName("other.test")])
    leaf, pinned = issue("leaf", root), issue("pinned")
    refusal = "certificate"
    curves = "authorities need RSA keys" if runtime == "mono" else None
    return {
        "its own authority": ([leaf], [pinned, root], "localhost", None),
        "over IPv6": ([leaf], [root], "[::1]", None),
        "an intermediate": ([issue("leaf", middle), middle], [root], "localhost", None),
        "an elliptic curve": ([issue("leaf", curve_root)], [curve_root], "localhost", curves),
        "pinned": ([pinned], [pinned], "localhost", None),
        "the system's authorities": ([leaf, root], [], "localhost", "system does not trust"),
        "another authority": ([leaf, root], [pinned], "localhost", "does not lead to"),
        "another name": ([other_server], [root], "localhost", "not for localhost"),
        "another address": ([leaf], [root], "127.0.0.1", "not for 127.0.0.1"),
        "expired": ([issue("leaf", root, days_left=-1)], [root], "localhost", "out of date"),
        "an expired issuer": (
            [issue("leaf", old_middle), old_middle],
            [root],
            "localhost",
            refusal,
        ),
        "an issuer of the same name": ([issue("leaf", impostor)], [root], "localhost", refusal),
        "a curve of the same name": (
            [issue("leaf", issue("curve root", is_authority=True))],
            [curve_root],
            "localhost",
            refusal,
        ),
        "signed by a server": (
            [issue("leaf", other_server), other_server],
            [root],
            "localhost",
            refusal,
        ),
    }


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_only_a_sound_certificate_for_the_host_is_accepted(runtime, tmp_path):
    requests, refusals = [], {}
    with ExitStack() as servers:
        for number, (name, (chain, trusted, host, refusal)) in enumerate(cases(runtime).items()):
            port = servers.enter_context(tls_server(tmp_path / f"{number}.pem", chain, host))
            trust = f" {write_pem(tmp_path / f'{number}.trusted', trusted)}" if trusted else ""
            requests.append(f"connect tls://{host}:{port}{trust}")
            refusals[name] = refusal
        outcomes = dict(zip(refusals, answers(runtime, requests), strict=True))
    print(*outcomes.items(), sep="\n")
    for name, refusal in refusals.items():
        assert outcomes[name].startswith("refused" if refusal else "allocated"), name
        assert (refusal or "") in outcomes[name], name
