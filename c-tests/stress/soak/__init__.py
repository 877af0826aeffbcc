"""The node and the clients of run_soak.py."""
