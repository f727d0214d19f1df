"""What is on record for a project: reports, deploys, findings, counters and the gate's state."""
