"""What spans features: storing, recall, the briefing, status, keys, backups, repair and background work."""
