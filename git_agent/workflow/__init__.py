"""Workflows: loading, validation, templates and replies."""
