"""Private caches for build tools. A shared writable cache would let a program change what the user runs."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

_PRIVATE = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "pypoetry",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "NPM_CONFIG_CACHE": "npm",
    "YARN_GLOBAL_FOLDER": "yarn-berry",
    "PNPM_HOME": "pnpm",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "GOCACHE": "go-build",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "CARGO_HOME": "cargo",
    "GRADLE_USER_HOME": "gradle",
    "MAVEN_USER_HOME": "maven",
    "NUGET_PACKAGES": "nuget",
    "DOTNET_CLI_HOME": "dotnet",
    "COMPOSER_CACHE_DIR": "composer",
    "CCACHE_DIR": "ccache",
}
# Redirected only where the user has set them; their defaults are inside the project or the cache.
_PRIVATE_IF_SET = ("CARGO_TARGET_DIR", "YARN_CACHE_FOLDER", "PYTHONPYCACHEPREFIX", "GOTMPDIR")
# Downloads that are only read, and that would be lost from sight with XDG_CACHE_HOME.
_BORROWED = {
    "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright",
    "CYPRESS_CACHE_FOLDER": "Cypress",
    "HF_HUB_CACHE": "huggingface/hub",
}


def private_caches(cache: Path) -> dict[str, str]:
    """Variables that send every tool's writes to `cache`."""
    env = {name: f"{cache}/{folder}" for name, folder in _PRIVATE.items()}
    env |= {name: str(cache) for name in _PRIVATE_IF_SET if name in os.environ}
    env["XDG_CACHE_HOME"] = str(cache)
    env["MAVEN_OPTS"] = os.environ.get("MAVEN_OPTS", "")
    if " " not in str(cache):  # Maven splits its options at spaces and knows no quoting.
        env["MAVEN_OPTS"] += f" -Dmaven.repo.local={cache}/maven/repository"
    return env


def with_users_downloads(cache: Path) -> dict[str, str]:
    """`private_caches`, and the user's caches as read-only sources where a tool can use them so."""
    env = private_caches(cache)
    own = _users("XDG_CACHE_HOME", "Library/Caches" if sys.platform == "darwin" else ".cache")
    sources = {name: f"{own}/{folder}" for name, folder in _BORROWED.items()}
    sources["GRADLE_RO_DEP_CACHE"] = _users("GRADLE_USER_HOME", ".gradle") + "/caches"
    sources["NUGET_FALLBACK_PACKAGES"] = _users("NUGET_PACKAGES", ".nuget/packages")
    env |= {name: path for name, path in sources.items() if name not in os.environ and _there(path)}
    if _there(maven := f"{Path.home()}/.m2/repository") and " " not in maven:
        env["MAVEN_OPTS"] += f" -Dmaven.repo.local.tail={maven}"
    modules = os.environ.get("GOMODCACHE") or _users("GOPATH", "go").split(":")[0] + "/pkg/mod"
    if _there(downloads := f"{modules}/cache/download"):
        env["GOPROXY"] = f"{Path(downloads).absolute().as_uri()},{_go_proxy()}"
    return env


def seed(cache: Path) -> None:
    """Fill a new cache with links to the user's tool settings and downloads.

    Only a new one: in a cache that a program has used, any name may be a link to the user's files.
    """
    cargo, gradle = _users("CARGO_HOME", ".cargo"), _users("GRADLE_USER_HOME", ".gradle")
    corepack = Path(_users("XDG_CACHE_HOME", ".cache"), "node/corepack/v1")
    links = {f"cargo/{name}": f"{cargo}/{name}" for name in ("config.toml", "config", "bin")}
    links |= {f"gradle/{name}": f"{gradle}/{name}" for name in ("gradle.properties", "init.d", "init.gradle")}
    links |= {f"node/corepack/v1/{path.relative_to(corepack)}": str(path) for path in corepack.glob("*/*")}
    for name, target in links.items():
        if _there(target):
            (cache / name).parent.mkdir(parents=True, exist_ok=True)
            (cache / name).symlink_to(target)


def seed_crates(cache: Path) -> None:
    """Like `seed`, for the crates that the user has. It is too slow to do for every project."""
    registry, private = Path(_users("CARGO_HOME", ".cargo"), "registry"), cache / "cargo/registry"
    if os.path.realpath(private) != str(private) or not _there(str(registry)):
        return
    with suppress(OSError):  # Whatever is missing gets downloaded.
        private.mkdir(parents=True)
        shutil.copytree(registry / "cache", private / "cache", copy_function=os.symlink)
        shutil.copytree(registry / "index", private / "index", ignore=shutil.ignore_patterns(".git"))


def _users(variable: str, default: str) -> str:
    return os.environ.get(variable) or f"{Path.home()}/{default}"


def _there(path: str) -> bool:
    return os.access(path, os.F_OK)


def _go_proxy() -> str:
    saved = Path(os.environ.get("GOENV") or _users("XDG_CONFIG_HOME", ".config") + "/go/env")
    lines = saved.read_text(errors="replace").splitlines() if saved.is_file() else []
    written = [line.removeprefix("GOPROXY=") for line in lines if line.startswith("GOPROXY=")]
    return os.environ.get("GOPROXY") or (written or ["https://proxy.golang.org,direct"])[-1]
