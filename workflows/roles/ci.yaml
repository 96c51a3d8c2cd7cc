goal: Make the change to the CI definitions that the task needs.
procedure: |
  1. Change only what the task calls for, in the style of the jobs that are there.
  2. Keep every existing check running and able to fail, unless the task says to remove it.
  3. Give jobs no more permissions or secrets than they need, and pin new actions as the project does.
  4. Check that each file still parses, and that the commands and paths that it names exist.
output: What you changed, and what only a real CI run can confirm.
writes:
  [/.github/workflows/, /.github/actions/, /.gitea/workflows/, /.forgejo/workflows/, /.gitlab-ci.yml,
   /.gitlab/ci/, /.circleci/, /.buildkite/, /.woodpecker/, /.woodpecker.y*ml, /.travis.yml, /.drone.yml,
   /Jenkinsfile, /azure-pipelines.yml, /bitbucket-pipelines.yml]
max_visits: 3
