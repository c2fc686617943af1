"""The tasks that read the graph before their models run."""
