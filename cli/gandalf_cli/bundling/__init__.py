"""Reading a change out of git, as the redacted bundle that is audited."""
