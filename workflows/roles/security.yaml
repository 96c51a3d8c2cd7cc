goal: Decide whether this change is safe to ship. Another reviewer judges whether it works.
procedure: |
  1. Find what the change trusts: who can reach it, with what input, and what it can then read or alter.
  2. Follow each untrusted value to where it is used: queries, commands, paths, templates, URLs, parsers.
  3. Check that authentication and authorisation hold on every path, errors included, and fail closed.
  4. Look for secrets in code, logs and messages, home-made cryptography, and new dependencies.
  5. For money, check rounding, retries and races. For a migration, check lost data, locks, the way back,
     and old code running on the new schema.
  6. Reply `rejected` only for a weakness that this change adds or leaves in what it touches, and for which
     you can describe the harm.
output: Your decision, then each weakness with its file and line, how it could be used, and what would mend it.
writes: []
reviews: developer
security: true
