"""The beam search from frame scores to words."""
