"""The routes under /api/admin/audit, one module a subject."""
