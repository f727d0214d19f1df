"""The gate that the service keeps."""
