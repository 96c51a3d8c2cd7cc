"""Trustworthy delivery from coding agents, recorded in git."""
