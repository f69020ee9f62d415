"""The hidden-control classifiers."""
