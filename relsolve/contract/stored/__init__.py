"""A contract as JSON."""
