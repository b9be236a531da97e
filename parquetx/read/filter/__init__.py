"""Filters: from what a user writes to the rows that match."""
