"""Choosing each class's structure by the weighted likelihood ratio."""
