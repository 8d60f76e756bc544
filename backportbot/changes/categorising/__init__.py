"""Which categories a change is about, and which it must be tested for."""
