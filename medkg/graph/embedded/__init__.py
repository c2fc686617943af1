"""The embedded engine (ArcadeDB): its runtime, its database, and sharing that between processes."""
