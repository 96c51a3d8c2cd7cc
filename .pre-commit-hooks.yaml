- id: git-agent-scope
  name: git agent scope
  description: Refuses a commit outside the scope that `git agent hooks scope` has set for this checkout.
  entry: hooks/check-scope
  language: script
  always_run: true
  pass_filenames: false
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
