"""Control flow, for every front end: branches, the join of what they give, and loops by induction."""
