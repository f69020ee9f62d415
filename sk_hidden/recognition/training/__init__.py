"""Training units from transcripts that have no time marks."""
