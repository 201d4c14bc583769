"""Claims, what they oblige the prover to show, and their results."""
