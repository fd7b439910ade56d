"""Load points, accuracy classes, legal limits and gross errors."""
