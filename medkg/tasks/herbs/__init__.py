"""Prescription review: rules from the graph, and a model of how well each herb fits the others."""
