"""The fix agent's patches, waiting for a person. The service applies none: the agent asks what was decided."""
