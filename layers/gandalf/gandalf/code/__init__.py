"""Source code: its syntax trees, names, imports and frameworks."""
