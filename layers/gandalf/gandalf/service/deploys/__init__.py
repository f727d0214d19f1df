"""Recording deploys, the deploy lock, and each environment's overview."""
