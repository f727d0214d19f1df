"""Findings, their fingerprints, the report and its output formats."""
