"""The classifiers: a base class, then a short file for each model."""
