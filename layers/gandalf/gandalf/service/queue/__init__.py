"""An audit's way through the service: submission, its lane, the attempt that runs it, and recording it."""
