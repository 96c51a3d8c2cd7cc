"""Ed25519 signatures in OpenSSH's format (PROTOCOL.sshsig), which `ssh-keygen -Y verify` checks."""

import base64
import hashlib
import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from git_agent.config import config_home
from git_agent.errors import UserError

NAMESPACE = b"git-agent"
KEY_TYPE = b"ssh-ed25519"
_MAGIC = b"SSHSIG"
_VERSION = (1).to_bytes(4)
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"


def key_path() -> Path:
    return config_home() / "signing_key"


@cache
def _private_key(path: Path) -> Ed25519PrivateKey:
    if not path.exists():
        _create(path)
    try:
        key = serialization.load_ssh_private_key(path.read_bytes(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise UserError(
            f"Cannot use the signing key {path}: {error} Move it away to get a new one."
        ) from error
    if not isinstance(key, Ed25519PrivateKey):
        raise UserError(f"The signing key {path} is not an ed25519 key. Move it away to get a new one.")
    if not (public := path.with_suffix(".pub")).exists():
        public.write_text(f"{_line(_blob(key))} git-agent\n")
    return key


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    formats = serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(Ed25519PrivateKey.generate().private_bytes(*formats))
        draft.flush()
        os.fsync(draft.fileno())
        # A link never replaces the key that another first run has just made.
        with suppress(FileExistsError):
            os.link(draft.name, path)


def public_key() -> str:
    """The user's key as `ssh-ed25519 BASE64`. It is made on first use."""
    return _line(_blob(_private_key(key_path())))


def sign(message: bytes) -> str:
    key = _private_key(key_path())
    signature = _strings(KEY_TYPE, key.sign(_signed_data(message)))
    body = base64.b64encode(
        _MAGIC + _VERSION + _strings(_blob(key), NAMESPACE, b"", b"sha512", signature)
    ).decode()
    return "\n".join([_BEGIN, *(body[at : at + 70] for at in range(0, len(body), 70)), _END, ""])


def signer(message: bytes, signature: str) -> str | None:
    """The key that signed this message, or None if the signature is not good for it."""
    try:
        body = "".join(signature.strip().removeprefix(_BEGIN).removesuffix(_END).split())
        raw = base64.b64decode(body, validate=True)
        blob, namespace, _, algorithm, inner = _split(raw.removeprefix(_MAGIC + _VERSION))
        (key_type, key), (signature_type, value) = _split(blob), _split(inner)
        Ed25519PublicKey.from_public_bytes(key).verify(value, _signed_data(message))
    except (ValueError, InvalidSignature):
        return None
    expected = (NAMESPACE, b"sha512", KEY_TYPE, KEY_TYPE)
    return _line(blob) if (namespace, algorithm, key_type, signature_type) == expected else None


def _signed_data(message: bytes) -> bytes:
    return _MAGIC + _strings(NAMESPACE, b"", b"sha512", hashlib.sha512(message).digest())


def _blob(key: Ed25519PrivateKey) -> bytes:
    return _strings(KEY_TYPE, key.public_key().public_bytes_raw())


def _line(blob: bytes) -> str:
    return f"{KEY_TYPE.decode()} {base64.b64encode(blob).decode()}"


def _strings(*values: bytes) -> bytes:
    return b"".join(len(value).to_bytes(4) + value for value in values)


def _split(raw: bytes) -> list[bytes]:
    values: list[bytes] = []
    while raw:
        size = int.from_bytes(raw[:4])
        if size + 4 > len(raw) or len(values) > 5:
            raise ValueError("malformed")
        values.append(raw[4 : 4 + size])
        raw = raw[4 + size :]
    return values
