"""What a gate stores, and its rules: pure functions that the standalone store and the service both call."""
