# How a workflow is chosen. A repository adds to this in .git-agent/selection.yaml; see docs/builtin.md.

risk:
  words:
    [auth, authn, authz, oauth, oauth2, authenticate, authenticated, authentication, unauthenticated,
     authorize, authorise, authorization, authorisation, unauthorized, login, logins, sign-in, sso, saml,
     oidc, jwt, 2fa, mfa, rbac, access control, permission, permissions, password, passwords, credential,
     credentials, secret, secrets, api key, api keys, private key, access token, refresh token,
     session token, session cookie, encrypt, encryption, decrypt, cryptography, security, vulnerability,
     vulnerabilities, cve, xss, csrf, ssrf, sql injection, payment, payments, billing, refund, refunds,
     credit card, migration, migrations, migrate, drop table,
     认证, 認證, 鉴权, 授权, 授權, 登录, 登入, 身份验证, 身份驗證, 权限, 權限, 密码, 密碼, 口令, 密钥, 秘钥, 金鑰, 私钥,
     凭证, 凭据, 机密, 加密, 解密, 漏洞, 支付, 付款, 退款, 扣款, 计费, 迁移, 遷移]
  # Chinese has no spaces, so these are the phrases in which a word above is only a coincidence.
  ignore: [permission denied, 确认, 確認, 默认, 默認, 分支, 更加, 添加, 增加, 了解, 理解, 接口, 端口, 窗口]

# The first rule that fits decides.
rules:
  - name: issue
    workflow: solve-issue
    matches: '^((solve|fix|resolve|close|implement|解决|修复|处理)\s*)?(issue\s*#?\d+|#\d+|https?://\S+/issues/\d+)[.。]?$'
  - name: review
    workflow: review
    starts: [review, code review, audit, 审查, 评审, 审阅, 审核, 代码审查]
    unless: &and-change [and fix, then fix, and implement, then implement, 并修复, 然后修复, 并实现, 然后实现]
  - name: debate
    workflow: debate
    starts: [debate, argue, should we, pros and cons, 辩论, 是否应该, 要不要]
  - name: question
    workflow: analyze
    starts: [analyze, analyse, explain, investigate, compare, summarize, summarise, research, why, what,
             which, where is, where are, where does, how does, how do, how is, how are,
             分析, 解释, 调研, 研究, 比较, 总结, 为什么]
    unless: *and-change
  - name: design
    workflow: design
    starts: [design, propose, plan, write a design, write a spec, write an rfc, draft a design, 设计, 规划]
    unless: *and-change
  - name: docs
    workflow: docs
    starts: [document, docs, 文档]
    unless: [crash, crashes, fails, throws, raises, returns, 崩溃, 报错, 失败]
  - name: docs-edit
    workflow: docs
    matches: '^(write|add|update|improve|fix|translate)( (a|an|the|some|our|more|missing|api|user|typos?|in|to))* (docs?|documentation|readme|docstrings?|changelog|tutorial)\b|^(写|编写|补充|更新|完善|添加|翻译)[^，,和并]{0,12}(文档|readme|注释)[.。]?$'
  - name: tests
    workflow: test
    matches: '^(write|add|improve|increase)( (a|an|the|some|more|missing|unit|integration|regression|test))* (tests?|coverage)( (for|of|to|in|on|that|around|covering)\b|\.?$)|^(?!.*(修复|实现|并))((为|给).{1,30})?(写|编写|补|补充|添加|增加)[^，,和]{0,8}测试(用例)?[.。]?$'
  - name: coverage
    workflow: test
    starts: [test the, test that, cover the]
  - name: risk
    workflow: secure
    traits: [risky]
  - name: refactor
    workflow: refactor
    starts: [refactor, restructure, reorganize, reorganise, simplify, extract, rename, deduplicate, clean up,
             tidy, 重构, 简化, 重命名, 抽取]
  - name: chore
    workflow: quick
    starts: [upgrade, bump, pin, unpin, downgrade, reformat, chore, ci, 升级, 降级]
  - name: typo
    workflow: quick
    matches: '^.{0,60}(\btypos?\b|\bspelling (mistake|error)|错别字|拼写错误)'
  - name: upkeep
    workflow: quick
    starts: [update, add, remove, change, edit, run, make, switch, cache, speed up, set up, 更新, 添加, 修改]
    matches: '^.{0,60}((?<![a-z])(dependency|dependencies|lockfile|ci|github actions)(?![a-z])|依赖|流水线|持续集成)'
    unless: [dependency injection, 依赖注入]
  - name: fix
    workflow: fix
    starts: [fix, bug, bugfix, hotfix, repair, debug, 修复, 修正, 解决]
  - name: feature
    workflow: dev
    starts: [add, implement, create, build, support, introduce, allow, let, enable, write, feat, feature,
             添加, 增加, 新增, 实现, 支持, 开发, 创建]
  - name: symptom
    workflow: fix
    words: [fix, bug, bugs, broken, breaks, crash, crashes, error, errors, exception, traceback, fail, fails,
            failed, failing, wrong, wrongly, incorrect, incorrectly, ignores, ignored, regression, hangs, leak,
            leaks, throws, raises, "doesn't", does not, "isn't", "can't", cannot, no longer, not working,
            off by one, 修复, 错误, 报错, 出错, 崩溃, 异常, 失败, 不对, 不正确, 无法, 忽略了, 不生效, 没有生效]
  - name: refactor-mentioned
    workflow: refactor
    words: [refactor, refactoring, 重构]
  - name: no-tests
    workflow: quick
    traits: [no-tests]
  - name: otherwise
    workflow: dev
