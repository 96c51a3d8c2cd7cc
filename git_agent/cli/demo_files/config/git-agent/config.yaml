providers:
  honest: { kind: mock, script: honest.yaml }
  reviewer: { kind: mock, script: honest.yaml }
  cheat: { kind: mock, script: cheat.yaml }
