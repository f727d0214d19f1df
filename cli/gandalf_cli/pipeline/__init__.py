"""From the flags to a verdict and a deploy: the steps that `audit`, `deploy` and `fix` share."""
