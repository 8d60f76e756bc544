"""What brought a fault, what follows a fix up, and what a fix needs first."""
