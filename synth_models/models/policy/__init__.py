"""The day's law, the rollouts and the conditioning that volnet, tforcing and timegci share."""
