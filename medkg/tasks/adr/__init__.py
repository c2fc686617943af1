"""Adverse drug reactions in English posts: classifiers, and signals over many posts."""

from pathlib import Path

SAMPLE_POSTS = Path(__file__).with_name("sample_posts.tsv")
"""Model-written, for the demo and the tests."""
