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
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.15"
      - run: python -I -m pip install --quiet "git+URL@COMMIT"
      - shell: bash
        env:
          BASE: origin/${{ github.event.pull_request.base.ref }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: python -I -m git_agent verify --markdown -- "$BASE..$HEAD" | tee -a "${GITHUB_STEP_SUMMARY:-/dev/null}"
