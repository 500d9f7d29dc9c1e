"""Facts in scope, and simplifying under them. Nothing here searches, or calls Z3."""
