"""The gate's rules: how audits, decisions and deploys change a project's state."""
