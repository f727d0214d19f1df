"""The Security Center: findings of audits and of scanners, and what people decided about them."""
