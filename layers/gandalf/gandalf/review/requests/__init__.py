"""What the model is sent, and the answers that it may give."""
