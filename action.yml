name: git agent verify
description: Check that signed evidence covers every commit of a pull request or a push.
inputs:
  base:
    description: Keys and policy come from this commit. By default the target branch, or what a push started from.
  head:
    description: The end of the range. By default the head of the pull request, or the pushed commit.
  signers:
    description: An allowed_signers file to trust in place of the base's. It must not come from the change.
  rerun:
    description: Run the checks again. This runs the change's code, so it is refused on pull_request_target.
    default: "false"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        update-environment: false
    - name: Install the verifier from this action's own checkout
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        source=$(cd "$GITHUB_ACTION_PATH" && pwd -P)
        case "$source/" in "$(cd "$GITHUB_WORKSPACE" && pwd -P)"/*)
          echo "::error::The verifier would come from the change under test. Use this action as OWNER/git-agent@COMMIT."
          exit 2
        esac
        cd "$RUNNER_TEMP"
        "$PYTHON" -I -m venv git-agent
        git-agent/bin/python -I -m pip install --quiet --constraint "$source/requirements.lock" "$source"
    - name: Verify
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        TARGET: ${{ github.event.pull_request.base.ref }}
        BEFORE: ${{ github.event.merge_group.base_sha || github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        HEAD: ${{ inputs.head || github.event.pull_request.head.sha || github.sha }}
        SIGNERS: ${{ inputs.signers }}
        RERUN: ${{ inputs.rerun }}
      run: |
        # What a side branch held before a push is as unproven as the push, keys included.
        if [ -n "$BASE" ]; then :
        elif [ -n "$TARGET" ]; then BASE=refs/remotes/origin/$TARGET
        elif [ "$GITHUB_EVENT_NAME" = merge_group ] || [ "$GITHUB_REF" = "refs/heads/$DEFAULT_BRANCH" ]; then BASE=$BEFORE
        else BASE=refs/remotes/origin/$DEFAULT_BRANCH
        fi
        if [ -z "$BASE" ]; then
          echo "::error::This event names no base. Set the input 'base'."
          exit 2
        fi
        options=(--markdown)
        if [ -n "$SIGNERS" ]; then options+=(--signers "$SIGNERS"); fi
        if [ "$RERUN" = true ]; then
          if [ "$GITHUB_EVENT_NAME" = pull_request_target ]; then
            echo "::error::'rerun' runs the pull request's code. Use it on pull_request, not pull_request_target."
            exit 2
          fi
          options+=(--rerun)
        fi
        # -I keeps Python from importing anything from the checkout.
        "$RUNNER_TEMP/git-agent/bin/python" -I -m git_agent verify "${options[@]}" -- "$BASE..$HEAD" |
          tee -a "$GITHUB_STEP_SUMMARY"
