name: git agent
# This event takes the job from the base, so a pull request cannot edit it.
# Nothing of the pull request is checked out or run.
on: pull_request_target
permissions:
  contents: read
jobs:
  evidence:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: OWNER/git-agent@COMMIT
