"""Linear hashing over GF(2), and an exact index of bit vectors."""
