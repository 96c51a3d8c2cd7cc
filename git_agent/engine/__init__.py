"""The run loop, the life cycle of a stage, gates, merging and rollback."""
