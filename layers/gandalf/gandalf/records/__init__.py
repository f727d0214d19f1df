"""What a gate keeps on record, and its rules: pure functions that the standalone store and the service both call."""
