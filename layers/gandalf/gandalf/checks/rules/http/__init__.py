"""Checks on webhooks, responses and routes."""
