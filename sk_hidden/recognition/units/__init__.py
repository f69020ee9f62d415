"""The units that words are made of: which there are, how they join, and their trained models."""
