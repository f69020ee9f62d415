"""From users' layouts to sequences, and what is learned from them before any model."""
