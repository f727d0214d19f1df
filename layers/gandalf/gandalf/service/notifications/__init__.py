"""What the admins are told, in the back office and by email."""
