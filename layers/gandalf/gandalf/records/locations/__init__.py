"""Finding the code of a known finding again in a later change."""
