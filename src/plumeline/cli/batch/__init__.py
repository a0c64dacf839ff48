"""`plumeline predict` on many files."""
