"""Agent back ends, one module each."""
