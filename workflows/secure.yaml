name: secure
description: Like dev, but you approve the plan, and a security review runs beside the ordinary one.
risky: true
roles:
  planner:
    <<: !include roles/planner.yaml
    output: |
      A plan of under a page for a person to approve. Say what must be protected and from whom, which
      attempts the tests must show to be refused, and how the change can be undone.
    approve: plan
  author: !include roles/author.yaml
  developer: !include roles/developer.yaml
  ci: !include roles/ci.yaml
  test: { check: test }
  reviewer: !include roles/reviewer.yaml
  security: !include roles/security.yaml
graph:
  $START:
    new: { role: planner, prompt: Plan the change. It lies in a risky area. }
    resume: { role: planner, prompt: The earlier work is in place. Plan what is asked for now. }
  planner:
    done: { role: author, prompt: Write the tests that the plan calls for. }
  author:
    done: { role: developer, prompt: "Carry out the plan, and make the tests pass." }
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
