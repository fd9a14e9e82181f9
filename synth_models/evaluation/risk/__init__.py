"""VaR and ES forecasts, tested out of time."""
