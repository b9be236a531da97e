"""Adapters for other systems. Each needs the extra of its name."""
