"""Starting, reaching and stopping a server, and reading why it failed."""
