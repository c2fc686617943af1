"""Time every command, Python call and route on a small input, a real one, and one ten times as large."""
