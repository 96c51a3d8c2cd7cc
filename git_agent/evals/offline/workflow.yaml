name: develop
description: Change the code, run the tests, and have the change reviewed.
roles:
  developer: { goal: Do the task., max_visits: 1 }
  test: { check: test }
  reviewer: { goal: Review the change., writes: [], reviews: developer }
graph:
  $START:
    new: { role: developer }
  developer:
    done: { role: test }
  test:
    passed: { role: reviewer }
    failed: { role: developer, prompt: "{{ report }}" }
  reviewer:
    approved: { role: $END }
