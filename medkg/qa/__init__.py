"""Answering questions from the graph."""
