"""What the settings ask for, what is on record, and the tasks that close the gap."""
