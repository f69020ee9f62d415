"""Paths through a known transcript."""
