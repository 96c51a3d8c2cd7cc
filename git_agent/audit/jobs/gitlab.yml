evidence:
  image: python:3.15
  inherit:
    default: false
    variables: false
  needs: []
  variables:
    GIT_DEPTH: "0"
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # -I keeps Python from importing anything from the change under test.
    - python -I -m pip install --quiet "git+URL@COMMIT"
    # In a fork's pipeline, `origin` is the fork, whose keys and policy are not to be trusted.
    - test "$CI_PROJECT_ID" = "$CI_MERGE_REQUEST_PROJECT_ID"
    - git fetch --quiet origin "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - python -I -m git_agent verify -- "$(git rev-parse FETCH_HEAD)..$CI_COMMIT_SHA"
