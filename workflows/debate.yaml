name: debate
description: Two agents argue for and against a proposal, and a third decides. It changes nothing.
x-side: &side
  procedure: |
    1. Where the task offers two options, the proposal is the first of them.
    2. Give your three strongest arguments at most, each with evidence from this repository where there is any.
    3. In a later round, answer the judge's questions and the other side's best argument. Repeat nothing.
    4. Invent no facts, and grant a point that is true.
  output: Your case, in under 400 words.
  writes: []
  reads: [proponent, opponent, judge]
  max_visits: 3
roles:
  proponent:
    <<: *side
    goal: Make the best honest case for the proposal.
  opponent:
    <<: *side
    goal: Make the best honest case against the proposal, and for the best alternative.
  judge:
    goal: Decide the question on the strength of the evidence, not of the rhetoric.
    procedure: |
      1. Check the claims on which the matter turns against the repository.
      2. If an argument that could decide it is unanswered, reply `unsettled`, with the points that stand so far
         and your questions for each side. There are three rounds at most, so decide on your third visit.
      3. Otherwise reply `done`.
    output: Your recommendation, the reasons that decide it, the best argument against it, and what would change your mind.
    writes: []
    reads: [proponent, opponent, judge]
graph:
  $START:
    new: { role: [proponent, opponent], join: judge, prompt: Open your case. }
    resume: { role: [proponent, opponent], join: judge, prompt: Argue again in the light of what follows. }
  proponent:
    done: { role: judge, prompt: Weigh the two cases. }
  opponent:
    done: { role: judge, prompt: Weigh the two cases. }
  judge:
    done: { role: $END }
    unsettled: { role: [proponent, opponent], join: judge, prompt: Answer the other side and the judge. }
