"""The files and variables through which a program could act as the user."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from git_agent.config import config_home, data_home, user_settings
from git_agent.errors import UserError

_IN_HOME = (
    ".ssh",
    ".gnupg",
    ".git-credentials",
    ".git-credential-cache",
    ".cache/git/credential",
    ".netrc",
    ".password-store",
    ".1password",
    ".docker",
    ".kube",
    ".pypirc",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".gcm",
    ".Xauthority",
    # Browsers hold forge cookies and the dashboard's token.
    *(".mozilla", ".librewolf", "snap/firefox", "snap/chromium"),
    *(".var/app/org.mozilla.firefox", ".var/app/org.chromium.Chromium"),
    *(".var/app/com.google.Chrome", ".var/app/com.brave.Browser"),
    *("Library/Safari", "Library/Cookies", "Library/Containers/com.apple.Safari"),
    *(
        f"Library/Application Support/{name}"
        for name in (
            "Firefox",
            "Google/Chrome",
            "Chromium",
            "BraveSoftware",
            "Microsoft Edge",
            "Arc",
            "Vivaldi",
        )
    ),
)
_IN_CONFIG = (
    *("git/credentials", "gh", "hub", "glab-cli", "tea", "containers/auth.json", "git-agent/tokens"),
    *("chromium", "google-chrome", "BraveSoftware", "microsoft-edge", "vivaldi", "opera", "mozilla"),
)
_NAMING_A_SECRET = (
    "SSH_AUTH_SOCK",
    "GNUPGHOME",
    "GH_CONFIG_DIR",
    "GLAB_CONFIG_DIR",
    "DOCKER_CONFIG",
    "KUBECONFIG",
    "NETRC",
    "PASSWORD_STORE_DIR",
    "XAUTHORITY",
)
_WITHHELD = re.compile(
    r"""
    (\w+_)?(GH|GITHUB|GITLAB|GLAB|GL|GITEA|FORGEJO|CODEBERG|BITBUCKET|AZURE_DEVOPS|GIT)_(\w+_)?
        (TOKEN|PAT|PASSWORD|SECRET|PRIVATE_KEY)(_\w+)?
    | CI_(JOB_TOKEN|JOB_JWT\w*|REPOSITORY_URL|\w+_PASSWORD) | ACTIONS_\w*TOKEN\w* | SYSTEM_ACCESSTOKEN
    | SSH_\w+ | GPG_\w+ | GIT_ASKPASS | VSCODE_(GIT|IPC)_\w+
    | DBUS_\w+ | XDG_RUNTIME_DIR | DISPLAY | WAYLAND_DISPLAY | SWAYSOCK | I3SOCK | WSL_INTEROP
    | DOCKER_HOST | CONTAINER_HOST | TMUX\w* | STY | ZELLIJ\w* | KITTY_LISTEN_ON | WEZTERM_UNIX_SOCKET | NVIM
    """,
    re.VERBOSE,
)
_CREDENTIAL_IN_CONFIG = re.compile(r"extraheader|credential\.|://[^/]+@", re.IGNORECASE)


def secret_paths() -> list[str]:
    home = str(Path.home())
    configs = {f"{home}/.config", str(config_home().parent)}
    named = [os.environ.get(name, "") for name in _NAMING_A_SECRET]
    return [
        *(f"{home}/{name}" for name in _IN_HOME),
        *(f"{folder}/{name}" for folder in configs for name in _IN_CONFIG),
        f"{data_home().parent}/keyrings",
        # A variable set to /dev/null or to the home folder must not take those away.
        *(
            path
            for path in named
            if path.startswith("/") and not f"{home}/".startswith(path) and path != os.devnull
        ),
    ]


@cache
def signing_keys(config: Path) -> list[Path]:
    """The key that is made on first use, and the private half of the one that the settings name."""
    named = ""
    with suppress(UserError):  # No run starts with such settings, but `doctor` goes on.
        named = os.path.expanduser(user_settings().signing_key.removesuffix(".pub"))  # noqa: PTH111
    return [config / name for name in ("signing_key", named) if name]


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    kept = {k: v for k, v in env.items() if k not in _NAMING_A_SECRET and not _WITHHELD.fullmatch(k)}
    if _CREDENTIAL_IN_CONFIG.search(env.get("GIT_CONFIG_PARAMETERS", "")):
        del kept["GIT_CONFIG_PARAMETERS"]
    for name, key in env.items():
        value = name.replace("_KEY_", "_VALUE_")
        if name.startswith("GIT_CONFIG_KEY_") and _CREDENTIAL_IN_CONFIG.search(f"{key} {env.get(value)}"):
            kept |= {name: "agent.withheld", value: "true"}  # Git needs the numbering unbroken.
    return kept
