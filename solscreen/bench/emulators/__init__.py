"""Stand-ins for instruments, speaking their wire protocols on loopback sockets."""
