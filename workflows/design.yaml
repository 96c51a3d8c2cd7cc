name: design
description: Write a design as a spec and have it reviewed. `run --from` then builds it.
risky: false
roles:
  designer:
    goal: Write a design from which someone else could build what the task asks.
    procedure: |
      1. Read the code that it concerns, and the project's specs.
      2. Write one Markdown file beside those specs, or else as docs/specs/NAME.md.
      3. Give the problem, what is in and out of scope, and the design: interfaces, data, errors, and the
         files to change. Prefer the simplest one that meets the need.
      4. Name the serious alternatives and why they lose, the risks, and how existing users and data move over.
      5. End with acceptance cases that tests can check, and the questions that only a person can settle.
    output: The file's path, the design in three sentences, and the open questions.
    writes: [spec]
    max_visits: 3
  reviewer:
    goal: Decide whether this design can be built, and would meet the task.
    procedure: |
      1. Check what it says about the present code against that code.
      2. Walk its cases through it, with failures, concurrency, misuse and existing data.
      3. Look for a much simpler design, and for decisions that a builder would have to guess.
      4. Reply `rejected` only for what would make the result wrong or the building stall.
    output: Your decision, then each problem with its section, and what would mend it.
    writes: []
    reviews: designer
  security:
    <<: !include roles/security.yaml
    reviews: designer
graph:
  $START:
    new: { role: designer, prompt: Write the design. }
    resume: { role: designer, prompt: Revise the design as is asked now. }
  designer:
    done: { role: [reviewer, security], join: $END, prompt: Review the design. }
  reviewer:
    approved: { role: $END }
    rejected: { role: designer, prompt: Deal with the review. }
  security:
    approved: { role: $END }
    rejected: { role: designer, prompt: Deal with the security review. }
