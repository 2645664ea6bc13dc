"""What outlives a connection (accounts, results, journals), and how processes reach each other."""
