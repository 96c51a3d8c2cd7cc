"""The pure fold from a run's events to its state."""
