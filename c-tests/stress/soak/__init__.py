"""The node and the clients of test_soak.py."""
