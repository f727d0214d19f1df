"""A tested patch as a proposal: storing it, getting a person's decision, and applying it."""
