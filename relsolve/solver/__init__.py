"""The union-find, the unifier, the worklist, the Reporter and the registry."""
