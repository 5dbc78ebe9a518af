"""What the owner and their agents have said, kept turn by turn and searched apart from memories."""
