"""Ed25519 signatures in OpenSSH's format (PROTOCOL.sshsig), which `ssh-keygen -Y verify` checks."""

import base64
import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
lazy import socket

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from git_agent.config import config_home, user_settings
from git_agent.errors import UserError
lazy from git_agent.yamlfile import read_bounded

NAMESPACE = b"git-agent"
KEY_TYPE = b"ssh-ed25519"
_MAGIC = b"SSHSIG"
_VERSION = (1).to_bytes(4)
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_OWN_KEY = "signing_key"
# How every private key without a passphrase begins.
_NO_CIPHER = base64.b64encode(b"openssh-key-v1\0\0\0\0\4none\0")
_SIGN_REQUEST = bytes([13])
_AGENT_PATIENCE = 120  # it may be asking the user


class _Key(NamedTuple):
    blob: bytes
    """The public half, in SSH's wire format."""
    sign: Callable[[bytes], bytes]


def key_path() -> Path:
    """The key that the user's settings name, or else the one that is made on first use."""
    return _key_path(config_home())


@cache
def _key_path(home: Path) -> Path:
    return home / os.path.expanduser(user_settings().signing_key or _OWN_KEY)  # noqa: PTH111


@cache
def _key(path: Path) -> _Key:
    is_own = path == config_home() / _OWN_KEY
    if is_own and not path.exists():
        _create(path)
    remedy = "Move it away to get a new one." if is_own else "Correct `signing_key` in your settings."
    content, public = read_bounded(path), Path(f"{path}.pub")
    key: object
    try:
        if b"PRIVATE KEY" not in content:
            key = serialization.load_ssh_public_key(content)
        elif _NO_CIPHER not in content and public.exists():
            key = serialization.load_ssh_public_key(read_bounded(public))
        else:
            key = serialization.load_ssh_private_key(content, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise UserError(f"Cannot use the signing key {path}: {error} {remedy}") from error
    if isinstance(key, Ed25519PublicKey):
        return _Key(_blob(key), partial(_ask_agent, path, _blob(key)))
    if not isinstance(key, Ed25519PrivateKey):
        raise UserError(f"The signing key {path} is not an ed25519 key. {remedy}")
    if is_own and not public.exists():
        public.write_text(f"{_line(_blob(key.public_key()))} git-agent\n")
    return _Key(_blob(key.public_key()), key.sign)


def _ask_agent(path: Path, blob: bytes, data: bytes) -> bytes:
    """One SSH_AGENTC_SIGN_REQUEST."""
    problem = f"The signing key {path} needs ssh-agent"
    remedy = f"Start one, and run `ssh-add {str(path).removesuffix('.pub')}`."
    if not (address := os.environ.get("SSH_AUTH_SOCK")):
        raise UserError(f"{problem}, and SSH_AUTH_SOCK is not set. {remedy}")
    try:
        with socket.socket(socket.AF_UNIX) as agent, agent.makefile("rb") as answers:
            agent.settimeout(_AGENT_PATIENCE)
            agent.connect(address)
            agent.sendall(_strings(_SIGN_REQUEST + _strings(blob, data) + bytes(4)))
            answer = answers.read(min(int.from_bytes(answers.read(4)), 1024))
        signature = answer[-64:]
        Ed25519PublicKey.from_public_bytes(blob[-32:]).verify(signature, data)
    except OSError as error:
        raise UserError(f"{problem}, which does not answer: {error}. {remedy}") from error
    except InvalidSignature:
        raise UserError(f"{problem}, which does not hold it or refused to sign. {remedy}") from None
    return signature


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
    return _line(_key(key_path()).blob)


def fingerprint(key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    blob = base64.b64decode(key.split()[1])
    return "SHA256:" + base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")


def sign_raw(data: bytes) -> bytes:
    return _key(key_path()).sign(data)


def sign(message: bytes) -> str:
    key = _key(key_path())
    signature = _strings(KEY_TYPE, key.sign(_signed_data(message, NAMESPACE)))
    body = base64.b64encode(
        _MAGIC + _VERSION + _strings(key.blob, NAMESPACE, b"", b"sha512", signature)
    ).decode()
    return "\n".join([_BEGIN, *(body[at : at + 70] for at in range(0, len(body), 70)), _END, ""])


def signer(message: bytes, signature: str, namespace: bytes = NAMESPACE) -> str | None:
    """The key that signed this message, or None if the signature is not good for it."""
    try:
        body = "".join(signature.strip().removeprefix(_BEGIN).removesuffix(_END).split())
        raw = base64.b64decode(body, validate=True)
        blob, *_, inner = _split(raw.removeprefix(_MAGIC + _VERSION))
        (_, key), (_, value) = _split(blob), _split(inner)
        Ed25519PublicKey.from_public_bytes(key).verify(value, _signed_data(message, namespace))
    except ValueError, InvalidSignature:
        return None
    parts = _strings(KEY_TYPE, key), namespace, b"", b"sha512", _strings(KEY_TYPE, value)
    return _line(blob) if raw == _MAGIC + _VERSION + _strings(*parts) else None


def _signed_data(message: bytes, namespace: bytes) -> bytes:
    return _MAGIC + _strings(namespace, b"", b"sha512", hashlib.sha512(message).digest())


def _blob(key: Ed25519PublicKey) -> bytes:
    return _strings(KEY_TYPE, key.public_bytes_raw())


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
