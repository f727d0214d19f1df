"""Checking the model's claims against the code: a quote must exist, and the change must touch or affect it."""
