"""What each kind of step asks for on paper. A kind with no module here has only its own fields."""
