"""The models that score an answer for a question."""
