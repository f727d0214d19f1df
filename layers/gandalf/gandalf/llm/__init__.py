"""The client for Claude, which the review and the fix agent share."""
