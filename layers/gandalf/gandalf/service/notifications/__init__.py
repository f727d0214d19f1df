"""Notifications for the admins, in the back office and by email."""
