"""Compiling, threads, progress and ragged arithmetic. Nothing here knows a sequence."""
