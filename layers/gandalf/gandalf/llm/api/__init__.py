"""One request on the wire: sending it, reading its stream, and explaining its failure."""
