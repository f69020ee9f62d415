"""Words, their pronunciations, and which follow which."""
