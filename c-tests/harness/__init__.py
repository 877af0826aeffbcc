"""The parts of c-tests/run.py."""
