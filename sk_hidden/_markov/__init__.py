"""The estimators that answer for every frame: a model without labels, and a tagger."""
