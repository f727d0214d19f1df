"""What Gandalf has learnt about a project: a memory for each module, and the IQ that measures it."""
