"""What the two tasks that read English posts share: linking, features, networks, training and scoring."""
