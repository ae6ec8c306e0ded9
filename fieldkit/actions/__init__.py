"""What a person can do. The one door to the store, for the app and the commands alike."""
