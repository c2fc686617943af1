"""The graph: its schema, its two stores, provenance, the snapshot, and the linker."""
