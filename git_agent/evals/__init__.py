"""Many runs: batches and evaluations, on one machine or a cluster."""
