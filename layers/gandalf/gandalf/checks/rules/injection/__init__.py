"""Checks on where a request's values go: into SQL, a shell, a URL, a path, a page or a payment."""
