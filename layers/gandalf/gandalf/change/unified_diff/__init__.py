"""The text of a diff: reading it strictly, and writing it back."""
