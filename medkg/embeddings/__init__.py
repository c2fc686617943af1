"""Multimodal graph embeddings: features, models, training, evaluation and export."""
