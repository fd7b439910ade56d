"""One reader for each kind of table: what its rows mean, and how they become canonical."""
