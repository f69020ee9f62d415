"""Emission families: each scores frames, gathers statistics and re-estimates itself."""
