"""Runs the tests that another library ships in its wheel, with a plugin from this folder."""
