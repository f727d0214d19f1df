"""Gandalf in a coding agent's loop: the MCP server, and the hook that audits before the agent stops."""
