"""The files that `gandalf init` writes for GitHub Actions and GitLab CI."""
