"""The client for Claude, which the review and the fix agent share. The SDK is imported only for a request."""
