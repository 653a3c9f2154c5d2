"""What every widget shares. It knows nothing of any one question."""
