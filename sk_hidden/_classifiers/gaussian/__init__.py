"""The classifiers whose states are probability distributions."""
