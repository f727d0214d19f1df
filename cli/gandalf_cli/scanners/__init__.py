"""Other scanners in an audit: those that the settings declare, and the SARIF files that are given with `--sarif`."""
