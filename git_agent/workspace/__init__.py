"""Where agents and checks run: checkouts, snapshots, the sandbox and processes."""
