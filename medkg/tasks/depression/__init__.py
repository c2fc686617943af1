"""A research screen for depression risk in timelines of English posts. It gives no diagnosis."""
