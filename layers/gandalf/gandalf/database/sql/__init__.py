"""The text of SQL: its statements, their tokens, and their syntax errors. No syntax tree is built."""
