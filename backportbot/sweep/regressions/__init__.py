"""The fixes that an older series has and a newer one lacks, which users would lose by upgrading."""
