"""Data in memory: schemas, tables and the ways in and out of them."""
