"""What PostgreSQL itself has shown, when the client rehearsed the deploy. Without a rehearsal these report nothing."""
