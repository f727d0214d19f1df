"""One module a page: what it reads, and what its forms do. Their routes are in `pages/app.py`."""
