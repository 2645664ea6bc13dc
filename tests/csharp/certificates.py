"""Makes chains of certificates, and has each runtime's system trust one."""

import hashlib
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
NAMES = (x509.DNSName("localhost"), x509.IPAddress(ip_address("::1")))


class Issued(NamedTuple):
    certificate: x509.Certificate
    key: object


def issue(name, issuer=None, *extensions, key=None, hosts=NAMES, days=(-9, 1)):
    """With `hosts` it is a server's certificate."""
    key, now = key or ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer_name = issuer.certificate.subject if issuer else subject
    builder = (
        x509.CertificateBuilder(issuer_name, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now + timedelta(days=days[0]))
        .not_valid_after(now + timedelta(days=days[1]))
    )
    for extension in extensions:
        is_critical = not isinstance(extension, x509.ExtendedKeyUsage)
        builder = builder.add_extension(extension, is_critical)
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False)
    return Issued(builder.sign(issuer.key if issuer else key, hashes.SHA256()), key)


def authority(name, issuer=None, *extensions, path_length=None, **others):
    constraints = x509.BasicConstraints(True, path_length)
    return issue(name, issuer, constraints, *extensions, hosts=(), **others)


def write_pem(path, chain):
    path.write_bytes(b"".join(each.certificate.public_bytes(PEM) for each in chain))
    return path


def write_identity(path, chain):
    """Writes a server's chain and its key, and returns both paths."""
    plain_key = (PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_suffix(".key").write_bytes(chain[0].key.private_bytes(*plain_key))
    return write_pem(path, chain), path.with_suffix(".key")


def trust_in_the_system(root, folder, monkeypatch):
    """Makes the programs that are started from now on trust `root`, under .NET, Mono or Node.js."""
    for variable in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.setenv(variable, str(write_pem(folder / "system.pem", [root])))
    # Mono has a store in the user's folder, where a file is named by OpenSSL's hash of the subject.
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder))
    digest = hashlib.sha1(root.certificate.subject.public_bytes()[2:]).digest()
    store = folder / ".mono/new-certs/Trust"
    store.mkdir(parents=True)
    write_pem(store / f"{digest[3::-1].hex()}.0", [root])
