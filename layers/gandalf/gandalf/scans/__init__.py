"""Reading other scanners' SARIF logs, for `gandalf import` and for the service."""
