"""The stack's table, bucket and secrets, behind small typed interfaces."""
