"""Pure functions on text: folding, word boundaries and negation."""
