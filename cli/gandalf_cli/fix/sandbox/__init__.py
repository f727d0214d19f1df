"""Where a project's tests run: with no network, no credentials, and nothing to write to but the copy."""
