"""The files and variables through which a program could act as the user."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from git_agent.config import UserSettings, config_home, data_home, user_settings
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
# Agents need the rest, and a project's tests do not.
_MODEL_KEY = re.compile(
    r"""
    (ANTHROPIC|CLAUDE|(AZURE_)?OPENAI|CODEX|GEMINI|GOOGLE|QWEN|DASHSCOPE|BAILIAN|KIMI|MOONSHOT|OPENCODE|NOUS
        |OPENROUTER|DEEPSEEK|MISTRAL|GROQ|XAI|ZAI|GLM|MINIMAX|TOGETHER|FIREWORKS|CEREBRAS)
        _(\w+_)?(API_KEY|O?AUTH_TOKEN)
    | AWS_BEARER_TOKEN_BEDROCK
    """,
    re.VERBOSE,
)
# The variable that moves an agent CLI's folder, its default, and the files in it that can hold a key.
_AGENT_LOGINS = (
    ("CLAUDE_CONFIG_DIR", ".claude", ".credentials.json settings.json settings.local.json"),
    ("CLAUDE_CONFIG_DIR", "", ".claude.json"),
    ("CODEX_HOME", ".codex", "auth.json config.toml .env"),
    ("QWEN_HOME", ".qwen", "oauth_creds.json settings.json .env"),
    ("KIMI_CODE_HOME", ".kimi-code", "credentials oauth config.toml"),
    ("GEMINI_CLI_HOME", "", ".gemini/oauth_creds.json .gemini/gemini-credentials.json .gemini/.env"),
    ("HERMES_HOME", ".hermes", "auth.json .anthropic_oauth.json config.yaml .env"),
    ("XDG_DATA_HOME", ".local/share", "opencode/auth.json"),
    ("XDG_CONFIG_HOME", ".config", "opencode/opencode.json opencode/opencode.jsonc git-agent/config.yaml"),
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


def agent_logins() -> list[str]:
    return [
        f"{folder}/{name}"
        for variable, default, names in _AGENT_LOGINS
        for folder in {Path.home() / default, os.environ.get(variable)}
        for name in names.split()
        if folder
    ]


def model_keys() -> list[str]:
    """The names of those that are set."""
    named = {provider.key_env for provider in _settings().providers.values()}
    return [name for name in os.environ if name in named or _MODEL_KEY.fullmatch(name)]


@cache
def signing_keys(config: Path) -> list[Path]:
    """The key that is made on first use, and the private half of the one that the settings name."""
    named = os.path.expanduser(_settings().signing_key.removesuffix(".pub"))  # noqa: PTH111
    return [config / name for name in ("signing_key", named) if name]


def _settings() -> UserSettings:
    with suppress(UserError):  # No run starts with such settings, but `doctor` goes on.
        return user_settings()
    return UserSettings()


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    kept = {k: v for k, v in env.items() if k not in _NAMING_A_SECRET and not _WITHHELD.fullmatch(k)}
    if _CREDENTIAL_IN_CONFIG.search(env.get("GIT_CONFIG_PARAMETERS", "")):
        del kept["GIT_CONFIG_PARAMETERS"]
    for name, key in env.items():
        value = name.replace("_KEY_", "_VALUE_")
        if name.startswith("GIT_CONFIG_KEY_") and _CREDENTIAL_IN_CONFIG.search(f"{key} {env.get(value)}"):
            kept |= {name: "agent.withheld", value: "true"}  # Git needs the numbering unbroken.
    return kept
