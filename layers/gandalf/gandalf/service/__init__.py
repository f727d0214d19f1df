"""The service: everything that the Lambdas run, apart from the audit engine."""
