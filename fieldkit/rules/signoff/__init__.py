"""What a sign-off says: its exceptions, worst readings and revisions."""
