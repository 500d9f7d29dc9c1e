"""The prover as its users see it: claims, assumptions and proofs."""
