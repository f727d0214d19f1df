"""Gandalf in a pull request, on GitHub or GitLab: its comments, and the decisions that people make there."""
