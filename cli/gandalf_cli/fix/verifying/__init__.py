"""Testing a patch in the sandbox, auditing it, and flagging what looks like cheating."""
