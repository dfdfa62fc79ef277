"""State, wiring and checkpoints. Start reading at wiring.py."""
