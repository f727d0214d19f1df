"""Who is calling: roles, shared and named tokens, and browser sessions."""
