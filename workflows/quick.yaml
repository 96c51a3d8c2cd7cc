name: quick
description: Make a small change, an upgrade or an edit to CI with no plan; then check and review it.
roles:
  # Without `writes`, the developer may also add tests, though not change old ones.
  developer:
    <<: !include roles/developer.yaml
    writes:
  author: !include roles/author.yaml
  ci: !include roles/ci.yaml
  test: { check: test }
  reviewer: !include roles/reviewer.yaml
  security: !include roles/security.yaml
graph:
  $START:
    new: { role: developer, prompt: "Do the task. If it changes behaviour that can be tested here, add a test." }
    resume: { role: developer, prompt: The earlier work is in place. Do what is asked for now. }
  author:
    done: { role: developer, prompt: Make the tests pass. }
  developer:
    done: { role: test }
    tests_wrong: { role: author, prompt: The developer asks you to correct the tests. }
    needs_ci: { role: ci, prompt: Make the change to CI that the developer describes. }
  ci:
    done: { role: test }
  test:
    passed: { role: [reviewer, security], join: $END, prompt: Review the change. }
    failed: { role: developer, prompt: The engine ran the tests. Mend what its report shows. }
  reviewer:
    approved: { role: $END }
    rejected: { role: developer, prompt: Deal with the review. }
    needs_tests: { role: author, prompt: Add the tests that the review misses. }
  security:
    approved: { role: $END }
    rejected: { role: developer, prompt: Deal with the security review. }
