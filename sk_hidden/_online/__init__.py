"""Fitted models applied to frames while they arrive."""
