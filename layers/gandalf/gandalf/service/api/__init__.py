"""The HTTP API: the routes of deploy hooks, the admin routes, and what they share."""
