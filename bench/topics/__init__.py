"""One module a topic; run.py finds them."""
