"""Benchmarks, each run as `python -m benchmarks.NAME`. They print their figures as they go."""
