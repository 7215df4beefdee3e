"""From objects to events: when something moved."""
