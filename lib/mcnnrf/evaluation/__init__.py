"""Splits, the fold runner and its cache, metrics and statistics."""
