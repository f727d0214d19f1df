"""What the commands and pages show of a project's state. Nothing here changes it."""
