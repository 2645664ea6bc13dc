"""A certificate authority for one test."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tickwright.testing.network import SERVER_HOST

PEM = serialization.Encoding.PEM


def issue(folder, hosts=("127.0.0.1", SERVER_HOST), passphrase=b""):
    """Writes cert.pem and key.pem, self-signed. Returns a client's context that trusts them."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    serial = x509.random_serial_number()
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"test {serial}")])
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(each)) for each in hosts])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), serial)
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(names, critical=False)
        .sign(key, hashes.SHA256())
    )
    lock = serialization.NoEncryption()
    if passphrase:
        lock = serialization.BestAvailableEncryption(passphrase)
    (folder / "key.pem").write_bytes(
        key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, lock)
    )
    (folder / "cert.pem").write_bytes(certificate.public_bytes(PEM))
    return ssl.create_default_context(cafile=folder / "cert.pem")
