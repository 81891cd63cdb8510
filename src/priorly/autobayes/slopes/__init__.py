"""The slopes that words get by discriminative learning, on top of their counts."""
