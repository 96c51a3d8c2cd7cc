"""Which paths lie in a risky area."""

import re
from collections.abc import Sequence

from git_agent import scope
from git_agent.config import Policy

_WORDS = re.compile(
    r"auth[nz]?|o?auth2?|authenticat(e|ion|or)s?|authori[sz](e|er|ation)s?|logins?|sso|saml|oidc|jwt|csrf"
    r"|passwords?|passwd|credentials?|secrets?|permissions?|rbac|acls?|security|crypto|encrypt(ion)?"
    r"|payments?|billing|refunds?|stripe|paypal|alipay|migrations?|migrate|alembic"
)
_WORD = re.compile(r"OAuth|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CHINESE = re.compile("认证|鉴权|授权|登录|权限|密码|密钥|支付|迁移")
_KEYS = (".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "*.pem", "*.key", "*.p12")


def sensitive(paths: Sequence[str], policy: Policy) -> list[str]:
    """Source whose path holds a risky word, whole, and what the policy adds or takes out."""
    named = scope.matcher(policy.sensitive, ignore_case=True)
    cleared = scope.matcher([line[1:] for line in policy.sensitive if line[:1] == "!"], ignore_case=True)
    holds_keys, classes = scope.matcher(_KEYS), scope.Paths(policy.paths)

    def by_default(path: str) -> bool:
        words = (word.lower() for word in _WORD.findall(path))
        suspect = holds_keys(path) or _CHINESE.search(path) or any(map(_WORDS.fullmatch, words))
        return bool(suspect) and scope.is_code(path) and classes.classify(path) == "source"

    return [path for path in paths if named(path) or (by_default(path) and not cleared(path))]
