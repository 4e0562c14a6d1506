"""`campaign`."""

COMMANDS = ()
