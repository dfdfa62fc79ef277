"""Frames, shots, subtitles and speech, all on the clock that a player shows."""
