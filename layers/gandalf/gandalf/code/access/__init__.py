"""Who may call a handler: its guards, the middleware before it, and what it does with its caller."""
