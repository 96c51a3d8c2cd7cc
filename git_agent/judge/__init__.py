"""Pure rules: facts in, findings and a verdict out."""
