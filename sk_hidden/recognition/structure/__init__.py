"""Choosing a structure for each unit, by the mistakes that the decoder makes on new speakers."""
