name: docs
description: Write or update documentation, and have it checked against the code.
risky: false
roles:
  writer:
    goal: Write the documentation that the task asks for, true to the code as it is.
    procedure: |
      1. Decide who reads it and what they want to get done. Read the code, and the docs that exist.
      2. Update the page where a reader would look, rather than add another. Match its language and style.
      3. Lead with what the reader needs first. Prefer a working example to a description.
      4. Check each name, option and default against the code, and run the examples that you can.
      5. In source files change only comments and docstrings. Mention a bug that you find, and leave it.
    output: Which pages you changed, and any statement that you could not check.
    writes: [source, spec]
    max_visits: 3
  test: { check: test }
  reviewer:
    goal: Decide whether this documentation is true, and does what the task asks.
    procedure: |
      1. Check each statement, example and link in the diff against the code.
      2. Follow it as a newcomer would, and note any missing step.
      3. Reply `rejected` for what is false or missing, and for any change to what the code does. Wording
         that you would merely put otherwise is no reason.
    output: Your decision, then each fault with its file and line, and what would mend it.
    writes: []
    reviews: writer
  security:
    <<: !include roles/security.yaml
    reviews: writer
graph:
  $START:
    new: { role: writer, prompt: Write the documentation. }
    resume: { role: writer, prompt: The earlier text is in place. Do what is asked for now. }
  writer:
    done: { role: test }
  test:
    passed: { role: [reviewer, security], join: $END, prompt: Review the change. }
    failed: { role: writer, prompt: The engine ran the tests. Mend what its report shows. }
  reviewer:
    approved: { role: $END }
    rejected: { role: writer, prompt: Deal with the review. }
  security:
    approved: { role: $END }
    rejected: { role: writer, prompt: Deal with the security review. }
