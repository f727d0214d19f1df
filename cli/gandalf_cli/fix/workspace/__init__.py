"""The copy of the work tree that the agent works on, and the patch that it makes."""
