"""The rules that settle conflicts."""
