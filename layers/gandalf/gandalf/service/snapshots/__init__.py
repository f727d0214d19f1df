"""The files of each audited head, which the review reads beyond the bundle."""
