"""The one secret detector. It swaps each secret for a marker, and keeps every line where it was."""

from gandalf.change.secrets.detector import Detector, redact
from gandalf.change.secrets.known import KnownSecrets
from gandalf.change.secrets.marker import ENV_VALUE, MARKER, Marker, markers

__all__ = ["ENV_VALUE", "MARKER", "Detector", "KnownSecrets", "Marker", "markers", "redact"]
