"""Pure functions on text: folding, words, negation, numbers, dates and written prescriptions."""
