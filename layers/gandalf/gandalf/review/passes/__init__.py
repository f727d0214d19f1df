"""The model's two passes: the first proposes findings, and the second tries to refute them."""
