"""A certificate authority that lasts for one set-up, and that only its sandbox trusts."""

import ipaddress
import ssl
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def certify(hosts: Iterable[str]) -> tuple[bytes, ssl.SSLContext]:
    """The authority's certificate, and a server context that it vouches for under these names."""
    signer, key = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    now = datetime.now(UTC)

    def issue(name: str, holder: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        builder = x509.CertificateBuilder(
            issuer_name=x509.Name.from_rfc4514_string("CN=Sargam set-up"),
            subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
            public_key=holder.public_key(),
            serial_number=x509.random_serial_number(),
        )
        builder = builder.not_valid_before(now - timedelta(hours=1)).not_valid_after(now + timedelta(days=1))
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(holder.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(signer, hashes.SHA256()).public_bytes(Encoding.PEM)

    signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
    authority = issue("Sargam set-up", signer, x509.BasicConstraints(ca=True, path_length=0), signs_certificates)
    leaf = issue("Sargam proxy", key, x509.SubjectAlternativeName([_name(host) for host in set(hosts)]))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.NamedTemporaryFile(buffering=0) as chain:
        chain.write(leaf + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        context.load_cert_chain(chain.name)
    return authority, context


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
