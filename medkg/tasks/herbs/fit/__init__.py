"""The model of how well a herb fits the rest of its prescription. Only this package imports torch."""
