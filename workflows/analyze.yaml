name: analyze
description: Answer a question about the code, with evidence. It changes nothing.
roles:
  analyst:
    goal: Answer the question from what this repository really does.
    procedure: |
      1. Find the code concerned and follow it from its entry point. Use `git log` and `git blame` for why.
      2. Where reading leaves doubt, run something, with scratch files in $TMPDIR.
      3. Look for evidence against your answer before you give it.
    output: |
      The answer first, in a few sentences. Then the evidence, with files and lines. Keep what you saw apart
      from what you infer, and say what you could not find out.
    writes: []
graph:
  $START:
    new: { role: analyst, prompt: Answer the question. }
    resume: { role: analyst, prompt: Build on your earlier answer. }
  analyst:
    done: { role: $END }
