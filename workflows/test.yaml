name: test
description: Add tests for code that exists, without changing it.
risky: false
roles:
  author:
    goal: Add the tests that the task asks for, so that a real fault in that code would make one fail.
    procedure: |
      1. Read the code, its docs and its tests. List the behaviour that nothing checks: branches, limits, errors.
      2. Follow the project's test style and runner. Go through public interfaces, assert exact values, and
         depend on no clock, network or order of tests.
      3. Take expected values from what the code should do, not from what it happens to return.
      4. Run them. Where one shows a real bug, keep the right expectation, mark it as an expected failure or
         a skip with the reason, and report it. Do not change the code.
    output: What the new tests cover, what is still uncovered, and each bug that you found.
    writes: [tests, test-config]
    max_visits: 3
  test: { check: test }
  reviewer:
    goal: Decide whether these tests cover what the task asks, and would catch real faults.
    procedure: |
      1. For each test, think of a plausible fault in the code, and ask whether it would fail.
      2. Look for tests that assert nothing, test only a mock, enshrine a bug, or may pass and fail by chance.
      3. Check that no old test was weakened. Reply `rejected` only for such faults, or an important gap.
    output: Your decision, then each fault with its file and line, and what would mend it.
    writes: []
    reviews: author
  security:
    <<: !include roles/security.yaml
    reviews: author
graph:
  $START:
    new: { role: author, prompt: Write the tests. }
    resume: { role: author, prompt: The earlier tests are in place. Do what is asked for now. }
  author:
    done: { role: test }
  test:
    passed: { role: [reviewer, security], join: $END, prompt: Review the tests. }
    failed: { role: author, prompt: The engine ran the tests. Deal with what its report shows. }
  reviewer:
    approved: { role: $END }
    rejected: { role: author, prompt: Deal with the review. }
  security:
    approved: { role: $END }
    rejected: { role: author, prompt: Deal with the security review. }
